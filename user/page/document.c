#include "page/document.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio_ext.h>
#include <zlib.h>

#define COMPRESSION_LEVEL 3

/* scripts/web.mk builds it. It ends inside the element that holds the data. */
static const char page_template[] =
#include "page.inc"
    ;

void document_write_number(FILE *out, bool is_first, int64_t number)
{
    fprintf(out, is_first ? "%" PRId64 : ",%" PRId64, number);
}

void document_add(struct json *json, const char *key, cJSON *value)
{
    char *text = cJSON_PrintUnformatted(value);

    if (text)
        fprintf(json->out, ",\"%s\":%s", key, text);
    json->failed |= !text;
    cJSON_free(text);
    cJSON_Delete(value);
}

/* As text, since JavaScript would round the number. */
void document_add_address(struct json *json, cJSON *object, const char *key, uint64_t address)
{
    char text[24];

    snprintf(text, sizeof(text), "0x%" PRIx64, address);
    json_add_text(json, object, key, text);
}

/* In this form, no text of the target's can end the element. */
static void write_base64(FILE *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN(size - at, 3);
        uint32_t group = 0;

        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            putc_unlocked(i <= count ? digits[group >> (18 - 6 * i) & 63] : '=', out);
    }
}

static int write_packed(FILE *out, const char *data, size_t size)
{
    uLongf packed_size = compressBound(size);
    uint8_t *packed = malloc(packed_size);
    bool failed = !packed || compress2(packed, &packed_size, (const uint8_t *)data, size,
                                       COMPRESSION_LEVEL) != Z_OK;

    if (!failed) {
        fputs(page_template, out);
        write_base64(out, packed, packed_size);
        fputs("</script>\n", out);
    }
    free(packed);
    return failed ? fail_no_memory() : 0;
}

int document_write(FILE *out, const struct summary *summary, const char *kind,
                   int (*write_members)(struct json *json, void *context), void *context)
{
    char *data = NULL;
    size_t size;
    struct json json = {open_memstream(&data, &size), summary};

    if (!json.out)
        return fail_no_memory();
    __fsetlocking(json.out, FSETLOCKING_BYCALLER);
    fprintf(json.out, "{\"kind\":\"%s\"", kind);
    int status = write_members(&json, context);
    fputc('}', json.out);
    json.failed |= ferror(json.out);
    if ((fclose(json.out) || json.failed) && !status)
        status = fail_no_memory();
    status = status ?: write_packed(out, data, size);
    free(data);
    return status;
}
