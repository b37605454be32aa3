#include "python/interpreter.h"

#include <string.h>

#define OLDEST_MINOR 8
#define TYPE_BASIC_SIZE 32
#define TYPE_DEALLOC 48
#define RELEASE_CANDIDATE 0xc

#define LAYOUT_BEFORE_3_11                                                                         \
    .runtime_main_interpreter = 40, .interpreter_threads = 8, .thread_pthread = 176,               \
    .thread_frame = 24, .frame_size = 112, .frame_previous = 24, .frame_code = 32,                 \
    .code_size = 176, .code_name = 112, .code_file = 104, .code_lines = 120,                       \
    .code_first_line = 40, .ascii_data = 48, .compact_data = 72, .tuple_items = 24

/* The name is the qualified one. */
#define LAYOUT_SINCE_3_11                                                                          \
    .frame_position = 56, .code_name = 128, .code_file = 112, .code_lines = 136

#define LAYOUT_SINCE_3_12                                                                          \
    LAYOUT_SINCE_3_11, .frame_previous = 8, .frame_code = 0, .code_first_line = 68,                \
                       .code_version = 92, .ascii_data = 40, .compact_data = 56

/* From each version's headers. They are the same on x86-64 and arm64. */
static const struct python_layout layouts[] = {
    {LAYOUT_BEFORE_3_11, .frame_position = 104},
    {LAYOUT_BEFORE_3_11, .frame_position = 104},
    {LAYOUT_BEFORE_3_11, .frame_position = 96},
    {LAYOUT_SINCE_3_11, .runtime_main_interpreter = 48, .interpreter_threads = 16,
     .thread_pthread = 152, .thread_frame = 56, .has_cframe = true, .cframe_frame = 8,
     .frame_size = 72, .frame_previous = 48, .frame_code = 32, .frame_is_entry = 68,
     .code_size = 184, .code_first_line = 72, .code_first_traceable = 168, .code_instructions = 184,
     .ascii_data = 48, .compact_data = 72, .tuple_items = 24},
    {LAYOUT_SINCE_3_12, .runtime_main_interpreter = 48, .interpreter_threads = 72,
     .thread_pthread = 136, .thread_frame = 56, .has_cframe = true, .cframe_frame = 0,
     .frame_size = 72, .frame_owner = 70, .code_size = 192, .code_first_traceable = 176,
     .code_instructions = 192, .tuple_items = 24},
    {LAYOUT_SINCE_3_12, .runtime_main_interpreter = 640, .interpreter_threads = 7344,
     .thread_pthread = 152, .thread_frame = 72, .frame_size = 72, .frame_owner = 70,
     .code_size = 200, .code_first_traceable = 184, .code_instructions = 200, .tuple_items = 24},
    {LAYOUT_SINCE_3_12, .runtime_main_interpreter = 816, .interpreter_threads = 7344,
     .thread_pthread = 152, .thread_frame = 72, .frame_size = 80, .frame_owner = 74,
     .code_size = 208, .code_first_traceable = 192, .code_instructions = 208, .tuple_items = 32},
};

static bool exports(struct elf_file *file, const char *name)
{
    return elf_file_export(file, name, NULL);
}

static uint64_t word_in_file(struct elf_file *file, uint64_t address)
{
    uint64_t word = 0;

    elf_file_read(file, address, &word, sizeof(word));
    return word;
}

/* 0 for a version before the oldest. Until 3.11 it is told by what each release added. */
static unsigned find_minor(struct elf_file *file, bool *is_prerelease)
{
    uint64_t address = elf_file_export(file, "Py_Version", NULL);
    uint64_t version = address ? word_in_file(file, address) : 0;

    *is_prerelease = address && (version >> 4 & 0xf) < RELEASE_CANDIDATE;
    if (address)
        return version >> 24 == 3 ? version >> 16 & 0xff : 0;
    if (exports(file, "Py_NewRef"))
        return 10;
    if (exports(file, "PyFrame_GetBack"))
        return 9;
    return exports(file, "Py_RunMain") ? 8 : 0;
}

/* From 3.13, _PyRuntime starts with offsets for debuggers. Ours must agree with them. */
static bool agrees_with_debug_offsets(struct elf_file *file, const struct interpreter *interpreter,
                                      const struct python_layout *layout)
{
    const uint64_t interpreters_head = 40, threads_head = 72;
    uint64_t current_frame = interpreter->minor == 13 ? 184 : 208, pthread = current_frame + 8;
    uint64_t table = interpreter->runtime;

    return word_in_file(file, table + interpreters_head) + 8 == layout->runtime_main_interpreter &&
           word_in_file(file, table + threads_head) == layout->interpreter_threads &&
           word_in_file(file, table + current_frame) == layout->thread_frame &&
           word_in_file(file, table + pthread) == layout->thread_pthread;
}

static const char *find_problem(struct elf_file *file, const struct interpreter *interpreter,
                                bool is_prerelease)
{
    size_t index = interpreter->minor - OLDEST_MINOR;

    if (interpreter->minor < OLDEST_MINOR || index >= COUNT_OF(layouts) || is_prerelease)
        return "it is not a release of CPython 3.8 to 3.14";
    if (exports(file, "_Py_DecRefShared"))
        return "it is a free-threaded build";
    if (word_in_file(file, interpreter->code_type + TYPE_BASIC_SIZE) != layouts[index].code_size ||
        (interpreter->minor >= 13 &&
         !agrees_with_debug_offsets(file, interpreter, &layouts[index])))
        return "its objects are not laid out as in a standard build";
    return NULL;
}

bool interpreter_identify(struct elf_file *file, struct interpreter *interpreter)
{
    const char *soname = elf_file_soname(file);
    bool is_prerelease;

    /* Any other library is passed over without reading its symbols. */
    if (soname && strncmp(soname, "libpython3", strlen("libpython3")))
        return false;
    *interpreter = (struct interpreter){0};
    interpreter->eval_start =
        elf_file_export(file, "_PyEval_EvalFrameDefault", &interpreter->eval_size);
    if (!interpreter->eval_start)
        return false;
    interpreter->runtime = elf_file_export(file, "_PyRuntime", &interpreter->runtime_size);
    interpreter->code_type = elf_file_export(file, "PyCode_Type", NULL);
    interpreter->minor = interpreter->runtime ? find_minor(file, &is_prerelease) : 0;
    interpreter->problem = find_problem(file, interpreter, interpreter->minor && is_prerelease);
    if (!interpreter->problem)
        interpreter->layout = &layouts[interpreter->minor - OLDEST_MINOR];
    return true;
}

uint64_t interpreter_code_destructor(struct elf_file *file, const struct interpreter *interpreter)
{
    uint64_t function = 0;

    elf_file_read_relocated(file, interpreter->code_type + TYPE_DEALLOC, &function, 1);
    return function;
}
