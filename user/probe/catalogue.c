#include "probe/catalogue.h"

#include "base/error.h"

#include <string.h>

const struct library libraries[] = {
    [LIBRARY_HAL] = {{"libascend_hal.so"}, .plain_c = true},
    [LIBRARY_RUNTIME] = {{"libruntime.so"}, .has_api = true},
    [LIBRARY_ACL] = {{"libascendcl.so", "libacl_rt.so"}, .has_api = true},
    [LIBRARY_MSTX] = {{"libms_tools_ext.so"}},
    [LIBRARY_MSTX_MODULE] = {{"mstx.so", "mstx.cpython"}, .finder = FIND_METHODS},
    [LIBRARY_TORCH_NPU] = {{"libtorch_npu.so"},
                           .huge = true,
                           .python_module = "_mstx",
                           .python_folder = "torch_npu/lib"},
    [LIBRARY_TORCH_CPU] = {{"libtorch_cpu.so"}, .per_process = true, .huge = true},
    [LIBRARY_PYTHON] = {{NULL}, .per_process = true, .finder = FIND_CODE_DESTRUCTOR},
    [LIBRARY_C10] = {{"libc10.so"}, .per_process = true},
    [LIBRARY_NNOPBASE] = {{"libnnopbase.so"}, .has_api = true},
    [LIBRARY_ATB] = {{"libatb.so"}},
    [LIBRARY_MINDSPORE] = {{"libmindspore*"}, .scattered = true, .huge = true},
    [LIBRARY_ALLOCATOR] = {{"libc", "libjemalloc.so", "libtcmalloc*"},
                           .per_process = true,
                           .plain_c = true,
                           .needs = FEATURE_HOST_HEAP},
    [LIBRARY_TIMED] = {{"libacl_*", "libascendcl_impl.so", "libhccl.so", "libhcomm.so"},
                       .has_api = true,
                       .needs = FEATURE_API},
    [LIBRARY_TIMED_OPERATORS] = {{"libopapi*"},
                                 .huge = true,
                                 .has_api = true,
                                 .needs = FEATURE_API},
    [LIBRARY_OTHER] = {{NULL}, .huge = true},
};

static const struct call_family *const families[FAMILY_COUNT] = {
    [FAMILY_DRIVER] = &driver_calls,       [FAMILY_TENSORS] = &tensor_calls,
    [FAMILY_MARKS] = &mark_calls,          [FAMILY_LAUNCHES] = &launch_calls,
    [FAMILY_TORCH_NPU] = &torch_npu_calls, [FAMILY_FRAMEWORKS] = &framework_calls,
    [FAMILY_CUSTOM] = &custom_calls,       [FAMILY_HEAP] = &heap_calls,
};

struct catalogue_row catalogue[MAX_CATALOGUE_ROWS];
size_t catalogue_size;
static unsigned enabled_features;

__attribute__((constructor)) static void gather_rows(void)
{
    for (size_t id = 0; id < FAMILY_COUNT; id++)
        for (size_t i = 0; families[id] && i < families[id]->row_count; i++)
            catalogue_add(&families[id]->rows[i]);
}

void catalogue_enable(unsigned features)
{
    enabled_features = features;
}

const struct catalogue_row *catalogue_add(const struct catalogue_row *row)
{
    if (catalogue_size == MAX_CATALOGUE_ROWS) {
        fail("more than %d functions would be probed; choose fewer", MAX_CATALOGUE_ROWS);
        return NULL;
    }
    catalogue[catalogue_size] = *row;
    return &catalogue[catalogue_size++];
}

static bool is_enabled(unsigned needs)
{
    return !(needs & ~enabled_features);
}

bool file_name_matches(const char *name, const char *wanted)
{
    size_t length = strcspn(wanted, "*");

    return name && !strncmp(name, wanted, length) && (wanted[length] || strchr(".-", name[length]));
}

bool library_is_enabled(enum library_id library)
{
    return is_enabled(libraries[library].needs);
}

enum library_id library_by_file_name(const char *name)
{
    for (enum library_id id = 0; id < LIBRARY_OTHER; id++)
        for (const char *const *known = libraries[id].file_names; *known; known++)
            if (library_is_enabled(id) && file_name_matches(name, *known))
                return id;
    return LIBRARY_OTHER;
}

bool library_is_traced(enum library_id library)
{
    return library != LIBRARY_OTHER && library != LIBRARY_PYTHON;
}

const struct catalogue_row *catalogue_row_of(uint16_t kind)
{
    const struct catalogue_row *row = catalogue;

    while (row->kind != kind)
        row++;
    return row;
}

const struct call_shape *call_shape_of(const struct catalogue_row *row)
{
    return &families[KIND_FAMILY(row->kind)]->shapes[KIND_INDEX(row->kind)];
}

bool row_applies_to(const struct catalogue_row *row, enum library_id library)
{
    /* mstx's header compiles its functions into the caller. */
    return is_enabled(row->needs) &&
           row->library == (library >= LIBRARY_TIMED ? LIBRARY_MSTX : library);
}

bool row_is_imported(const struct catalogue_row *row)
{
    return libraries[row->library].python_module && KIND_FAMILY(row->kind) == FAMILY_MARKS;
}
