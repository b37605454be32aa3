#include "analysis/places.h"

#include "analysis/short_name.h"
#include "base/text.h"

#include <fnmatch.h>
#include <stdio.h>

#define OPERATOR_PREFIX "at::_ops::"

static const char *const allocator_libraries[] = {
    "libascend_hal", "libruntime", "libascendcl",     "libacl_rt",
    "libc10.",       "libleaks_",  "libascend_leaks", NULL,
};

/* What lies between a PyTorch operator and its allocator. */
static const char *const torch_plumbing[] = {
    "c10::",
    "std::",
    "at::empty",
    "at::_ops::empty",
    "at::_ops::new_empty",
    "at::_ops::resize",
    "at::cpu::empty",
    "at::create_out",
    "at::resize_out",
    "at::detail::empty",
    "at::detail::_empty",
    "at::native::empty",
    "at::native::new_empty",
    "at::native::resize",
    "at::native::_resize",
    "at::native::maybe_resize",
    "at::structured_",
    "at::meta::",
    "at::Tensor::",
    "at::TensorIterator",
    "at::wrapper_",
    "torch::ADInplaceOrView::resize",
    "torch::autograd::VariableType::resize",
    NULL,
};

/* What lies between one PyTorch operator and the next. */
static const char *const torch_dispatch[] = {
    "torch::autograd::VariableType::",
    "torch::ADInplaceOrView::",
    "at::redispatch::",
    "at::functorch::",
    NULL,
};

static const char *const python_libraries[] = {
    "*/site-packages/*", "*/dist-packages/*",  "*/lib*/python3.[0-9]*/*", "*/python3[0-9]*.zip/*",
    "<frozen *",         "*/python/msleaks/*", "*/python/msmemscope/*",   NULL,
};

static const char *const runtime_calls[] = {"acl", "rt", NULL};
static const char *const npu_pool_functions[] = {"__cxa_throw", "torch_npu::profiler::", NULL};
static const char *const mindspore_memory[] = {"mindspore::device::", NULL};
static const char *const torch_libraries[] = {"libtorch", NULL};

static bool has_prefix(const char *text, const char *const *prefixes)
{
    for (; text && *prefixes; prefixes++)
        if (text_starts_with(text, *prefixes))
            return true;
    return false;
}

static bool is_in_library(const struct place *place, const char *const *libraries)
{
    const char *path = place->frame->module_path;

    return path && has_prefix(text_base_name(path), libraries);
}

enum place_role frame_role(const struct frame *frame)
{
    if (!frame->python)
        return PLACE_NATIVE;
    const char *file = frame->symbols.items[0].file;
    for (const char *const *pattern = python_libraries; file && *pattern; pattern++)
        if (!fnmatch(*pattern, file, 0))
            return PLACE_PYTHON_LIBRARY;
    return file ? PLACE_PYTHON_USER : PLACE_PYTHON_LIBRARY;
}

static bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);

    return length >= strlen(suffix) && !strcmp(text + length - strlen(suffix), suffix);
}

static bool is_torch_plumbing(const struct place *place)
{
    char name[128];

    /* In a stripped PyTorch the dispatcher's glue has no names, and the operators do. */
    if (!place->symbol->function)
        return is_in_library(place, torch_libraries);
    shorten_function_name(place->symbol->function, name, sizeof(name));
    return has_prefix(name, torch_plumbing) || has_prefix(name, torch_dispatch) ||
           ends_with(name, "::redispatch");
}

/* The rest of libc is a caller like any other: strdup allocates for a reason of its own. */
static bool is_heap_allocator(const struct place *place, const struct frame *probed)
{
    static const char *const libraries[] = {"libjemalloc", "libtcmalloc", NULL};
    static const char *const functions[] = {"operator new", "__gnu_cxx::new_allocator",
                                            "std::__new_allocator", NULL};

    return !place->frame->python && (place->frame == probed || is_in_library(place, libraries) ||
                                     has_prefix(place->symbol->function, functions));
}

/* The stack of a pool's OOM starts where it throws. */
static bool is_in_npu_pool(const struct place *place)
{
    const char *function = place->symbol->function;

    return is_torch_plumbing(place) || has_prefix(function, npu_pool_functions) ||
           (function && strstr(function, "Allocator::") && is_in_library(place, torch_libraries));
}

static bool is_allocator(const struct place *place, enum layer layer)
{
    static const char *const torch_npu[] = {"libtorch_npu", NULL};
    bool may_be_pool = layer == LAYER_PTA || layer == LAYER_PTA_WORKSPACE ||
                       (layer == LAYER_HAL && is_in_library(place, torch_npu));

    if (!place->frame->python && may_be_pool && is_in_npu_pool(place))
        return true;
    return !place->frame->python && (is_in_library(place, allocator_libraries) ||
                                     has_prefix(place->symbol->function, mindspore_memory) ||
                                     (layer == LAYER_TORCH_CPU && is_torch_plumbing(place)));
}

static void assign_roles(struct places *places, enum layer layer)
{
    struct place *list = places->list.items;
    size_t count = places->list.count, first = 0;

    while (first < count && (layer == LAYER_HEAP ? is_heap_allocator(&list[first], list->frame)
                                                 : is_allocator(&list[first], layer)))
        first++;
    places->caller = places->headline = first < count ? first : 0;
    for (size_t i = first; i < count; i++) {
        list[i].role = frame_role(list[i].frame);
        /* Outside PyTorch's libraries, std:: and the like are part of the program's story. */
        if (i > first && is_in_library(&list[i], torch_libraries) && is_torch_plumbing(&list[i]))
            list[i].role = PLACE_PLUMBING;
        if (list[i].role > list[places->headline].role)
            places->headline = i;
    }
}

/* The outermost before any Python frame: that is the one that the Python code asked for. */
static void name_operator(const struct places *places, char *name, size_t size)
{
    array_for_each (place, &places->list) {
        const char *function = place->symbol->function;

        if (place->frame->python)
            return;
        if (function && text_starts_with(function, OPERATOR_PREFIX)) {
            function += strlen(OPERATOR_PREFIX);
            snprintf(name, size, "aten::%.*s", (int)strcspn(function, ":"), function);
        }
    }
}

/* The outermost within the allocators. CANN's exported names forward to ones that end in Impl. */
static void name_runtime_call(const struct places *places, char *name, size_t size)
{
    for (size_t i = 0; i < places->list.count && places->list.items[i].role == PLACE_PLUMBING;
         i++) {
        const char *function = places->list.items[i].symbol->function;

        if (has_prefix(function, runtime_calls))
            shorten_function_name(function, name, size);
    }
    if (ends_with(name, "Impl"))
        name[strlen(name) - strlen("Impl")] = '\0';
}

static void name_the_way(struct places *places)
{
    char operation[60] = "", call[60] = "";

    if (places->list.count && places->list.items[places->headline].frame->python)
        name_operator(places, operation, sizeof(operation));
    name_runtime_call(places, call, sizeof(call));
    snprintf(places->via, sizeof(places->via), "%s%s%s", operation, *operation && *call ? ", " : "",
             call);
}

static int add_frame(struct places *places, const struct frame *frame)
{
    static const struct symbol unnamed;

    array_for_each (symbol, &frame->symbols)
        if (array_push(&places->list, (struct place){frame, symbol}))
            return -1;
    return frame->symbols.count ? 0 : array_push(&places->list, (struct place){frame, &unnamed});
}

int places_of(struct places *places, const struct dictionary *dictionary, const struct stack *stack,
              enum layer layer)
{
    *places = (struct places){0};
    for (uint32_t i = 0; i < stack->depth; i++) {
        if (add_frame(places, dictionary_frame(dictionary, stack->frames[i]))) {
            array_free(&places->list);
            return -1;
        }
    }
    assign_roles(places, layer);
    name_the_way(places);
    return 0;
}
