/* libruntime.so's binaries and kernels. The handles of an unloaded binary are used again at once.
 */
#define NEWER
#include "launch.h"

#include <elf.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BINARIES 16
#define MAX_KERNELS 8
#define MAX_NAME 512
#define FUNCTION_MAGIC 0x46554E43

/* 8.5 has the old std::string: one pointer. 9.2 has the new, which keeps a short text in itself. */
struct string {
    char *text;
#ifdef CANN_9_2
    size_t length;
    char own[16];
#endif
};

struct kernel {
    const void *vtable, *stub;
    uint64_t tiling_key;
#ifdef CANN_8_1
    const char *unknown; /* its layout is not public, so here the name is somewhere else */
#endif
    struct string name;
    struct {
        uint64_t magic;
        struct kernel *kernel;
    } guard;
    char heap[MAX_NAME];
};

struct binary {
    bool used;
    size_t kernel_count;
    struct kernel kernels[MAX_KERNELS];
};

static struct binary binaries[MAX_BINARIES];

static void add_kernel(struct binary *binary, const char *symbol)
{
    struct kernel *kernel = &binary->kernels[binary->kernel_count];
    const char *suffix = strstr(symbol, "_mix_ai");
    int length = (int)(suffix ? (size_t)(suffix - symbol) : strlen(symbol));

    *kernel = (struct kernel){binaries, .name = {kernel->heap}, .guard = {FUNCTION_MAGIC, kernel}};
#ifdef CANN_8_1
    kernel->unknown = "\x10 not a name";
#endif
#ifdef CANN_9_2
    kernel->name.length = (size_t)length;
    if (kernel->name.length < sizeof(kernel->name.own))
        kernel->name.text = kernel->name.own;
#endif
    sprintf(kernel->name.text, "%.*s", length, symbol);
    const char *key = strrchr(kernel->name.text, '_');
    kernel->tiling_key = key ? strtoull(key + 1, NULL, 10) : 0;
    binary->kernel_count++;
}

static void add_kernels(struct binary *binary, const char *image)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + header->e_shoff);

    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        const Elf64_Sym *symbols = (const Elf64_Sym *)(image + table->sh_offset);
        size_t count = table->sh_type == SHT_SYMTAB ? table->sh_size / sizeof(*symbols) : 0;

        for (size_t i = 0; i < count && binary->kernel_count < MAX_KERNELS; i++)
            if (symbols[i].st_info == ELF64_ST_INFO(STB_GLOBAL, STT_FUNC))
                add_kernel(binary, image + sections[table->sh_link].sh_offset + symbols[i].st_name);
    }
}

__attribute__((noinline)) static int load(const void *image, uint64_t length, void **handle)
{
    struct binary *binary = binaries;

    while (binary < binaries + MAX_BINARIES && binary->used)
        binary++;
    *handle = binaries; /* rubbish on failure */
    if (binary == binaries + MAX_BINARIES || length < sizeof(Elf64_Ehdr))
        return RT_INVALID_PARAMETER;
    *binary = (struct binary){.used = true};
    add_kernels(binary, image);
    *handle = binary;
    return RT_OK;
}

__attribute__((noinline)) static int unload(struct binary *binary)
{
    if (!binary->used)
        return RT_INVALID_PARAMETER;
    memset(binary, 0, sizeof(*binary));
    return RT_OK;
}

/* By name, or else by key. */
__attribute__((noinline)) static int find(struct binary *binary, const char *name, uint64_t key,
                                          void **function)
{
    for (struct kernel *kernel = binary->kernels; kernel < binary->kernels + binary->kernel_count;
         kernel++) {
#ifdef CANN_9_2
        *function = &kernel->guard;
#else
        *function = kernel;
#endif
        if (name ? !strcmp(kernel->name.text, name) : kernel->tiling_key == key)
            return RT_OK;
    }
    return RT_INVALID_PARAMETER;
}

/* Work after the call keeps each entry point's frame on the stack, as in the real library. */
static int report(int status)
{
    static __thread volatile int last_error;

    return status ? last_error = status : RT_OK;
}

int rtDevBinaryRegister(const rtDevBinary_t *image, void **binary)
{
    return report(load(image->data, image->length, binary));
}

int rtRegisterAllKernel(const rtDevBinary_t *image, void **binary)
{
    return report(load(image->data, image->length, binary));
}

int rtBinaryLoad(const rtDevBinary_t *image, void **binary)
{
    return report(load(image->data, image->length, binary));
}

int rtDevBinaryUnRegister(void *binary)
{
    return report(unload(binary));
}

int rtBinaryUnLoad(void *binary)
{
    return report(unload(binary));
}

int rtFunctionRegister(void *binary, const void *stub, const char *stub_name, const char *symbol,
                       uint32_t mode)
{
    void *function;

    return stub && stub_name && !mode ? report(find(binary, symbol, 0, &function))
                                      : RT_INVALID_PARAMETER;
}

int rtBinaryGetFunction(void *binary, uint64_t tiling_key, void **function)
{
    return report(find(binary, NULL, tiling_key, function));
}

int rtBinaryGetFunctionByName(void *binary, const char *name, void **function)
{
    return report(find(binary, name, 0, function));
}

#ifndef CANN_8_1
int rtsBinaryLoadFromData(const void *data, uint64_t length, const void *config, void **binary)
{
    return config ? RT_INVALID_PARAMETER : report(load(data, length, binary));
}

int rtsFuncGetByName(void *binary, const char *name, void **function)
{
    return report(find(binary, name, 0, function));
}

int rtsFuncGetByEntry(void *binary, uint64_t tiling_key, void **function)
{
    return report(find(binary, NULL, tiling_key, function));
}
#endif
