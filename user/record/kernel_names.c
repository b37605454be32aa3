#include "record/kernel_names.h"

#include "base/error.h"
#include "calls/launches.h"

#include <elf.h>

/* A byte or two of anything can look like a name. */
#define SHORTEST_IDENTIFIER 3
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

struct binary {
    uint64_t serial;  /* tells it from others that had its handle */
    struct map names; /* by tiling key; NULL where two kernels claim one */
};

/* Its name holds for as long as its binary is loaded. */
struct kernel {
    uint64_t binary, serial;
    char *name;
};

bool is_identifier(const char *text)
{
    size_t length = text ? strspn(text, LETTERS DIGITS ".$") : 0;

    return length >= SHORTEST_IDENTIFIER && !text[length] && strchr(LETTERS, *text);
}

void kernel_names_init(struct kernel_names *names)
{
    *names = (struct kernel_names){MAP_OF(struct binary), MAP_OF(struct kernel)};
}

static void free_binary(struct binary *binary)
{
    char **name;

    map_for_each (name, &binary->names)
        free(*name);
    map_clear(&binary->names);
}

void kernel_names_free(struct kernel_names *names)
{
    struct binary *binary;
    struct kernel *kernel;

    map_for_each (binary, &names->binaries)
        free_binary(binary);
    map_for_each (kernel, &names->kernels)
        free(kernel->name);
    map_clear(&names->binaries);
    map_clear(&names->kernels);
}

static struct binary *ensure_binary(struct kernel_names *names, uint64_t handle)
{
    struct binary *binary = map_ensure(&names->binaries, handle);

    if (binary && !binary->serial)
        *binary = (struct binary){++names->binary_count, MAP_OF(char *)};
    return binary;
}

static void unload(struct kernel_names *names, uint64_t handle)
{
    struct binary *binary = map_find(&names->binaries, handle);

    if (binary) {
        free_binary(binary);
        map_remove(&names->binaries, handle);
    }
}

/* A kernel for both kinds of core has a symbol for each. */
static char *copy_without_core(const char *symbol)
{
    const size_t suffix = strlen("_mix_aic");
    size_t length = strlen(symbol);
    const char *end = symbol + length - MIN(length, suffix);
    bool has_core = !strcmp(end, "_mix_aic") || !strcmp(end, "_mix_aiv");
    char *copy = strndup(symbol, has_core ? length - suffix : length);

    if (!copy)
        fail_no_memory();
    return copy;
}

static bool read_tiling_key(const char *name, uint64_t *key)
{
    const char *last = strrchr(name, '_');

    if (!last || !last[1] || last[1 + strspn(last + 1, DIGITS)])
        return false;
    *key = strtoull(last + 1, NULL, 10);
    return true;
}

static int add_symbol(struct binary *binary, const char *symbol)
{
    char *name = copy_without_core(symbol), **known;
    uint64_t key;

    if (!name)
        return -1;
    if (!read_tiling_key(name, &key)) {
        free(name);
        return 0;
    }
    if ((known = map_find(&binary->names, key))) {
        if (*known && strcmp(*known, name) != 0) {
            free(*known);
            *known = NULL;
        }
    } else if ((known = map_ensure(&binary->names, key))) {
        *known = name;
        return 0;
    }
    free(name);
    return known ? 0 : -1;
}

static int load(struct kernel_names *names, const struct call *call)
{
    size_t table_size, texts_size;
    const Elf64_Sym *symbols = call_peek(call, PEEK_SYMBOLS, &table_size);
    const char *texts = call_peek(call, PEEK_SYMBOL_NAMES, &texts_size);

    unload(names, call->event->args[0]);
    struct binary *binary = ensure_binary(names, call->event->args[0]);
    if (!binary)
        return -1;
    for (size_t i = 0; i < table_size / sizeof(*symbols); i++) {
        size_t start = symbols[i].st_name;
        /* The end of a long table is cut off, perhaps inside a name. */
        bool is_whole = start < texts_size && memchr(texts + start, '\0', texts_size - start);

        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
            ELF64_ST_BIND(symbols[i].st_info) != STB_LOCAL && is_whole &&
            is_identifier(texts + start) && add_symbol(binary, texts + start))
            return -1;
    }
    return 0;
}

/* Without a name, the handle loses the one that it had. */
static int name_kernel(struct kernel_names *names, uint64_t handle, uint64_t binary_handle,
                       const char *name)
{
    const struct binary *binary = ensure_binary(names, binary_handle);
    struct kernel *kernel = binary ? map_ensure(&names->kernels, handle) : NULL;

    if (!kernel)
        return -1;
    free(kernel->name);
    *kernel = (struct kernel){binary_handle, binary->serial};
    return name && *name && !(kernel->name = copy_without_core(name)) ? -1 : 0;
}

int kernel_names_decode(struct kernel_names *names, const struct call *call)
{
    const __u64 *args = call->event->args;
    char text[PROBE_TEXT_SIZE];
    size_t size;

    if (call->event->status)
        return 0;
    switch (call->row->kind) {
    case CALL_BINARY_LOAD:
        return load(names, call);
    case CALL_STUB_REGISTER:
        return name_kernel(names, args[2], args[1], call_text(call, text));
    case CALL_FUNCTION_BY_NAME:
        return name_kernel(names, args[0], args[1], call_peek(call, PEEK_FUNCTION_NAME, &size));
    case CALL_FUNCTION_BY_KEY:
        return name_kernel(names, args[0], args[1], kernel_name_of_key(names, args[1], args[2]));
    default:
        unload(names, args[0]);
        return 0;
    }
}

const char *kernel_name_of_handle(const struct kernel_names *names, uint64_t handle)
{
    const struct kernel *kernel = map_find(&names->kernels, handle);
    const struct binary *binary = kernel ? map_find(&names->binaries, kernel->binary) : NULL;

    return binary && binary->serial == kernel->serial ? kernel->name : NULL;
}

const char *kernel_name_of_key(const struct kernel_names *names, uint64_t binary, uint64_t key)
{
    const struct binary *known = map_find(&names->binaries, binary);
    char *const *name = known ? map_find(&known->names, key) : NULL;

    return name ? *name : NULL;
}
