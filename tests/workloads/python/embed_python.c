/* Usage: embed_python LIBPYTHON ARGUMENT...   Python, run from its shared library. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    int (*python_main)(int, char **) = library ? dlsym(library, "Py_BytesMain") : NULL;

    if (!python_main) {
        fprintf(stderr, "embed_python: %s\n", argc > 1 ? dlerror() : "no library given");
        return EXIT_FAILURE;
    }
    argv[1] = argv[0];
    return python_main(argc - 1, argv + 1);
}
