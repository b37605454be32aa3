/*
 * The mstx bindings in libtorch_npu.so, with the profiler off: they reach no other library, and
 * every id is 0. Their method table is on the heap, and nothing points to it until the import.
 */
#include "python_abi.h"

#include <vector>

namespace
{

/* Stands for the manager's state, and keeps the compiler from merging the functions. */
volatile int last_call;

enum call {
    MARK_ON_HOST,
    MARK,
    START_ON_HOST,
    START,
    END,
    PUSH_ON_HOST,
    PUSH,
    POP
};

bool parse_message(PyObject *arguments, bool with_stream)
{
    const char *message, *domain;
    PyObject *stream;

    return with_stream ? PyArg_ParseTuple(arguments, "sOs", &message, &stream, &domain)
                       : PyArg_ParseTuple(arguments, "ss", &message, &domain);
}

template <call which> PyObject *mark(PyObject * /*self*/, PyObject *arguments)
{
    last_call = which;
    return parse_message(arguments, which == MARK) ? Py_BuildValue("") : nullptr;
}

template <call which> PyObject *open_range(PyObject * /*self*/, PyObject *arguments)
{
    last_call = which;
    return parse_message(arguments, which == START || which == PUSH) ? Py_BuildValue("i", 0)
                                                                     : nullptr;
}

PyObject *end_range(PyObject * /*self*/, PyObject *arguments)
{
    const char *domain;
    int id;

    last_call = END;
    return PyArg_ParseTuple(arguments, "is", &id, &domain) ? Py_BuildValue("") : nullptr;
}

PyObject *pop_range(PyObject * /*self*/, PyObject *arguments)
{
    const char *domain;

    last_call = POP;
    return PyArg_ParseTuple(arguments, "s", &domain) ? Py_BuildValue("i", 0) : nullptr;
}

/* They take no keywords, so the register of a third argument holds whatever it happens to. */
PyMethodDef *make_methods()
{
    static std::vector<PyMethodDef> methods;
    auto add = [](const char *name, PyCFunction function) {
        methods.push_back({name, function, METH_VARARGS, nullptr});
    };

    add("_mark_on_host", mark<MARK_ON_HOST>);
    add("_mark", mark<MARK>);
    add("_range_start_on_host", open_range<START_ON_HOST>);
    add("_range_start", open_range<START>);
    add("_range_end", end_range);
    add("_range_push_on_host", open_range<PUSH_ON_HOST>);
    add("_range_push", open_range<PUSH>);
    add("_range_pop", pop_range);
    methods.push_back({});
    return methods.data();
}

} // namespace

extern "C" __attribute__((visibility("default"))) PyObject *initModule()
{
    static PyModuleDef parent_definition = MODULE_DEFINITION("torch_npu._C", nullptr);
    static PyModuleDef definition = MODULE_DEFINITION("_mstx", make_methods());
    PyObject *parent = PyModule_Create2(&parent_definition, PYTHON_ABI_VERSION);
    PyObject *module = parent ? PyModule_Create2(&definition, PYTHON_ABI_VERSION) : nullptr;

    return module && !PyModule_AddObject(parent, "_mstx", module) ? parent : nullptr;
}
