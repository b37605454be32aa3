/*
 * The least that a uprobe tracer can cost: programs that only count. On x86-64 they sit on each
 * function's first push, which the kernel emulates. SIGINT ends it, and it prints the count.
 */
#include <bpf/libbpf.h>
#include <dlfcn.h>
#include <err.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct target {
    const char *path;
    void *library;
    pid_t pid;
};

struct lookup {
    uintptr_t address;
    size_t file_offset;
};

static const unsigned char *instruction_to_probe(const unsigned char *code)
{
#ifdef __x86_64__
    static const unsigned char endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    enum {
        REX_B = 0x41,
        PUSH = 0x50,
        REGISTER_BITS = 7
    };

    if (!memcmp(code, endbr64, sizeof(endbr64)))
        code += sizeof(endbr64);
    if ((code[code[0] == REX_B] & ~REGISTER_BITS) != PUSH)
        errx(EXIT_FAILURE, "the function does not start with a push");
#endif
    return code;
}

static int find_file_offset(struct dl_phdr_info *module, size_t size, void *context)
{
    struct lookup *lookup = context;

    (void)size;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        uintptr_t within = lookup->address - module->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz) {
            lookup->file_offset = segment->p_offset + within;
            return 1;
        }
    }
    return 0;
}

static void attach(const struct bpf_program *program, const struct target *target,
                   const char *function, bool on_return)
{
    const unsigned char *code = dlsym(target->library, function);

    if (!code)
        errx(EXIT_FAILURE, "%s has no %s", target->path, function);
    struct lookup lookup = {.address = (uintptr_t)instruction_to_probe(code)};
    dl_iterate_phdr(find_file_offset, &lookup);
    if (!bpf_program__attach_uprobe(program, on_return, target->pid, target->path,
                                    lookup.file_offset))
        err(EXIT_FAILURE, "cannot probe %s", function);
}

static unsigned long long hits_in(const struct bpf_object *object)
{
    const struct bpf_map *globals = bpf_object__find_map_by_name(object, ".bss");
    unsigned long long hits;
    int key = 0;

    if (!globals || bpf_map__lookup_elem(globals, &key, sizeof(key), &hits, sizeof(hits), 0))
        err(EXIT_FAILURE, "cannot read the count");
    return hits;
}

int main(int argc, char **argv)
{
    sigset_t interrupt;

    if (argc < 5)
        errx(2, "usage: floor BPF_OBJECT LIBRARY PID FUNCTION[%%return]...");
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, NULL);
    struct target target = {argv[2], dlopen(argv[2], RTLD_NOW), (pid_t)strtol(argv[3], NULL, 10)};
    if (!target.library)
        errx(EXIT_FAILURE, "cannot load %s", target.path);
    struct bpf_object *object = bpf_object__open(argv[1]);
    if (!object || bpf_object__load(object))
        err(EXIT_FAILURE, "cannot load %s", argv[1]);

    for (int i = 4; i < argc; i++) {
        char *suffix = strstr(argv[i], "%return");
        if (suffix)
            *suffix = '\0';
        attach(bpf_object__next_program(object, NULL), &target, argv[i], suffix);
    }
    puts("Tracing");
    fflush(stdout);
    sigwaitinfo(&interrupt, NULL);
    printf("%llu\n", hits_in(object));
    return EXIT_SUCCESS;
}
