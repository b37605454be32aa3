#include "base/text.h"
#include "output/compare_outputs.h"

#include <inttypes.h>

#define HEADER                                                                                     \
    ",,,Base,Compare\n"                                                                            \
    "Event,Name,Device Id,Allocated Memory(byte),Allocated Memory(byte),Diff Memory(byte)\n"

/* The vendor quotes nothing. Its readers get the same bytes wherever that is safe. */
static void write_name(FILE *out, const char *name)
{
    if (text_looks_like_formula(name) || strpbrk(name, ",;\""))
        text_write_csv(out, name);
    else
        text_write_printable(out, name);
}

/* A side is NULL where a run lacks it. */
static void write_row(FILE *out, const char *event, const char *name, int32_t device,
                      const int64_t *base, const int64_t *new)
{
    const int64_t *sides[] = {base, new};

    fprintf(out, "%s,", event);
    write_name(out, name);
    if (device < 0)
        fputs(device == DEVICE_HOST ? ",cpu" : ",N/A", out);
    else
        fprintf(out, ",%d", device);
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (sides[i])
            fprintf(out, ",%" PRId64, *sides[i]);
        else
            fputs(",N/A", out);
    }
    fprintf(out, ",%" PRId64 "\n", (new ? *new : 0) - (base ? *base : 0));
}

static void write_site(FILE *out, const struct site_pair *pair, bool estimated)
{
    int64_t base = pair->base ? (int64_t)pair->base->live_bytes : 0;
    int64_t new = (int64_t)((uint64_t)base + (uint64_t)pair->live_change);
    char name[sizeof(struct place_text) + 48];

    snprintf(name, sizeof(name), "%s [%s]%s", (pair->new ?: pair->base)->line.text,
             layer_name(pair->book->layer), estimated ? " (estimated)" : "");
    write_row(out, "SITE", name, pair->book->device, pair->base ? &base : NULL,
              pair->new ? &new : NULL);
}

void compare_csv_write(FILE *out, const struct compared *compared)
{
    fputs(HEADER, out);
    if (!compared->launches) {
        array_for_each (pair, &compared->runs->sites)
            write_site(out, pair,
                       compared->runs->base.sample_bytes || compared->runs->new.sample_bytes);
        return;
    }
    array_for_each (pair, &compared->launches->pairs) {
        const struct anchor *either = pair->new ?: pair->base;

        write_row(out, either->is_kernel ? "KERNEL_LAUNCH" : "OP_LAUNCH", either->name,
                  either->device, pair->base ? &pair->base->bytes : NULL,
                  pair->new ? &pair->new->bytes : NULL);
    }
}
