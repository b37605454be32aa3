/* The least that passes for CPython 3.MINOR, whose code objects have CODE_SIZE bytes. */
#define EXPORT(name, kind) .globl name; .type name, kind; name:

.text
EXPORT(_PyEval_EvalFrameDefault, @function) nop
EXPORT(Py_RunMain, @function) nop
code_dealloc: ret

.data
#if MINOR >= 11
EXPORT(Py_Version, @object) .quad 0x030000f0 | MINOR << 16
#endif
EXPORT(PyCode_Type, @object) .quad 0, 0, 0, 0, CODE_SIZE, 0, code_dealloc
EXPORT(_PyRuntime, @object) .quad 0, 0, 0, 0, 0, 632, 0, 0, 0, 7344
.fill 13, 8, 0
.quad 72, 152
