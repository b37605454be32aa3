/* The little of CPython's stable ABI that the modules need, so that they build for any machine. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define METH_VARARGS 1
#define METH_KEYWORDS 2
#define PYTHON_ABI_VERSION 3

typedef struct PyObject PyObject;
typedef PyObject *(*PyCFunction)(PyObject *self, PyObject *arguments);

struct PyMethodDef {
    const char *name;
    PyCFunction function;
    int flags;
    const char *doc;
};

struct PyModuleDef {
    ptrdiff_t references;
    void *set_by_python[4];
    const char *name, *doc;
    ptrdiff_t state_size;
    struct PyMethodDef *methods;
    void *hooks[4];
};

#define MODULE_DEFINITION(name, methods)                                                           \
    {                                                                                              \
        1, {NULL}, name, NULL, -1, methods                                                         \
    }

#pragma GCC visibility push(default)

PyObject *PyModule_Create2(struct PyModuleDef *definition, int abi_version);
int PyModule_AddObject(PyObject *module, const char *name, PyObject *value);
int PyArg_ParseTuple(PyObject *arguments, const char *format, ...);
int PyArg_ParseTupleAndKeywords(PyObject *arguments, PyObject *keywords, const char *format,
                                char **names, ...);
PyObject *Py_BuildValue(const char *format, ...);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
