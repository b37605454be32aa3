/* leaky.so: a Python extension that forgets to free its buffer. */
#include "../../standin/python/python_abi.h"

#include <stdlib.h>

static PyObject *checksum(PyObject *self, PyObject *arguments)
{
    unsigned long size;

    (void)self;
    if (!PyArg_ParseTuple(arguments, "k", &size))
        return NULL;
    const char *buffer = calloc(1, size);
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the leak is its purpose
    return Py_BuildValue("i", buffer ? *buffer : -1);
}

static struct PyMethodDef methods[] = {{"checksum", checksum, METH_VARARGS, NULL}, {0}};

PyObject *PyInit_leaky(void)
{
    static struct PyModuleDef definition = MODULE_DEFINITION("leaky", methods);

    return PyModule_Create2(&definition, PYTHON_ABI_VERSION);
}
