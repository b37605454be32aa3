#include "analysis/owner_rules.h"

#include <fnmatch.h>

#define NATIVE NULL

/* Shell patterns. For each frame, the first row that matches counts. */
static const struct rule {
    const char *file, *function;
    enum purpose purpose;
} rules[] = {
    {"*/fsdp/*", "*unshard*", PURPOSE_GATHERED_SHARDS},
    {"*/fsdp/*", "*all_gather*", PURPOSE_GATHERED_SHARDS},
    {"*/zero/partition_parameters.py", "*all*gather*", PURPOSE_GATHERED_SHARDS},

    {"*", "*alloc*kv_cache*", PURPOSE_KV_CACHE},
    {"*", "*init*kv_cache*", PURPOSE_KV_CACHE},
    {"*/cache_engine.py", "*", PURPOSE_KV_CACHE},
    {"*/transformers/cache_utils.py", "*", PURPOSE_KV_CACHE},

    {"*/torch/nn/modules/*", "__init__", PURPOSE_WEIGHTS},
    {"*/torch/nn/modules/module.py", "_apply", PURPOSE_WEIGHTS},
    {"*/torch/nn/modules/transformer.py", "_get_clones", PURPOSE_WEIGHTS},
    {"*/torch/nn/parameter.py", "__deepcopy__", PURPOSE_WEIGHTS},
    {"*/torch/nn/parameter.py", "materialize", PURPOSE_WEIGHTS},
    {"*/transformers/modeling_utils.py", "from_pretrained", PURPOSE_WEIGHTS},
    {"*/vllm*/*", "create_weights", PURPOSE_WEIGHTS},

    {NATIVE, "c10d::Reducer::initialize_buckets*", PURPOSE_GRADIENT_BUCKETS},
    {NATIVE, "torch::autograd::Engine::*", PURPOSE_BACKWARD},
    {"*/torch/autograd/__init__.py", "backward", PURPOSE_BACKWARD},

    {"*/torch/optim/*", "*", PURPOSE_OPTIMIZER},

    {"*/torch/nn/modules/module.py", "_call_impl", PURPOSE_FORWARD},
    {"*/torch/nn/functional.py", "*", PURPOSE_FORWARD},
    {"*/mindspore/nn/cell.py", "__call__", PURPOSE_FORWARD},
};

static bool matches(const struct rule *rule, const struct frame *frame, const struct symbol *symbol)
{
    const char *function = symbol->function;

    if (!function || frame->python == (rule->file == NATIVE))
        return false;
    if (!frame->python)
        return !fnmatch(rule->function, function, 0);
    /* Newer interpreters put the class in front. */
    const char *dot = strrchr(function, '.');
    return !fnmatch(rule->function, dot ? dot + 1 : function, 0) &&
           !fnmatch(rule->file, symbol->file ?: "", 0);
}

static enum purpose frame_purpose(const struct frame *frame)
{
    array_for_each (symbol, &frame->symbols)
        for (size_t i = 0; i < COUNT_OF(rules); i++)
            if (matches(&rules[i], frame, symbol))
                return rules[i].purpose;
    return PURPOSE_UNKNOWN;
}

struct stack_purpose stack_purpose(const struct dictionary *dictionary, uint32_t stack)
{
    const struct stack *frames = dictionary_stack(dictionary, stack);
    struct stack_purpose found = {PURPOSE_UNKNOWN, PURPOSE_UNKNOWN};

    for (uint32_t i = 0; i < frames->depth && !found.pass; i++) {
        enum purpose purpose = frame_purpose(dictionary_frame(dictionary, frames->frames[i]));

        if (!found.purpose)
            found.purpose = purpose;
        if (purpose == PURPOSE_BACKWARD || purpose == PURPOSE_OPTIMIZER)
            found.pass = purpose;
    }
    return found;
}
