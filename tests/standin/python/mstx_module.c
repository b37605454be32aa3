/* mstx.so, Python's mstx module. Only its method table leads to its functions. */
#include "../include/mstx_inline.h"
#include "python_abi.h"

#define WITH_KEYWORDS(function)                                                                    \
    (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS

struct call {
    const char *message;
    PyObject *stream;
};

static int parse_call(PyObject *arguments, PyObject *keywords, struct call *call)
{
    static char *names[] = {"message", "stream", NULL};

    return PyArg_ParseTupleAndKeywords(arguments, keywords, "|sO", names, &call->message,
                                       &call->stream);
}

static PyObject *mark(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    struct call call = {0};

    (void)self;
    if (!parse_call(arguments, keywords, &call))
        return NULL;
    mstxMarkA(call.message, call.stream);
    return Py_BuildValue("");
}

static PyObject *range_start(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    struct call call = {0};

    (void)self;
    if (!parse_call(arguments, keywords, &call))
        return NULL;
    return Py_BuildValue("k", mstxRangeStartA(call.message, call.stream));
}

static PyObject *range_end(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"rangeId", NULL};
    unsigned long id = 0;

    (void)self;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|k", names, &id))
        return NULL;
    mstxRangeEnd(id);
    return Py_BuildValue("");
}

static struct PyMethodDef methods[] = {
    {"mark", WITH_KEYWORDS(mark), "Marks a moment."},
    {"range_start", WITH_KEYWORDS(range_start), "Opens a range."},
    {"range_end", WITH_KEYWORDS(range_end), "Closes a range."},
    {0},
};

__attribute__((visibility("default"))) PyObject *PyInit_mstx(void)
{
    static struct PyModuleDef definition = MODULE_DEFINITION("mstx", methods);

    return PyModule_Create2(&definition, PYTHON_ABI_VERSION);
}
