/* Runs ATB's operators. It notes each operator, each tensor of a runner, and each block. */
#include "../../standin/frameworks/atb.h"
#include "conversation.h"

#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

using atb::Tensor;
using Tensors = std::vector<Tensor>;

static const size_t WORKSPACE_SIZE = 1 << 20, INLINE_TENSORS = 64;
static const int32_t FLOAT16 = 1, BF16 = 27, ND = 2, FRACTAL_NZ = 29;

static char *weights, *workspace;
static const char *running;
static char stub;

static Tensor matrix(char *address, int64_t rows, int32_t dtype = FLOAT16, int32_t format = ND)
{
    return {dtype, format, {rows, 256}, 2, address, nullptr, static_cast<uint64_t>(rows) * 512};
}

static void fill(atb::TensorList &list, Tensors &tensors, const char *kind)
{
    list.size = tensors.size();
    list.heap = list.size > INLINE_TENSORS ? tensors.data() : nullptr;
    for (size_t i = 0; i < list.size; i++) {
        const Tensor &tensor = tensors[i];
        if (!list.heap)
            list.storage[i] = tensor;
        if (tensor.deviceData && *kind)
            note("'access': %lu, 'size': %lu, 'kind': '%s', 'by': '%s', 'dtype': %d, 'format': %d, "
                 "'rows': %ld",
                 number(tensor.deviceData), tensor.dataSize, kind, running, tensor.dtype,
                 tensor.format, tensor.dims[0]);
    }
}

static void note_block(const void *address, size_t size)
{
    note("'block': %lu, 'size': %zu", number(address), size);
}

static int launch()
{
    note("'launch': '%s'", running);
    return rtKernelLaunch(&stub, 1, nullptr, 0, nullptr, nullptr);
}

static void run_node(Tensors inputs, Tensors outputs)
{
    auto pack = std::make_unique<atb::RunnerVariantPack>();

    fill(pack->inTensors, inputs, "UNKNOWN");
    fill(pack->outTensors, outputs, "WRITE");
    CHECK(atb::Runner{launch}.Execute(*pack));
}

static int execute(const char *name, Tensors inputs, size_t workspace_size,
                   std::function<int()> work, const char *input_kind = "UNKNOWN")
{
    auto operation = std::make_unique<atb::OperationBase>(name, atb::Runner{std::move(work)});
    auto pack = std::make_unique<atb::VariantPack>();
    Tensors outputs = {matrix(weights + (512 << 10), 4, BF16)};
    atb::Context context = {};

    const char *outer = std::exchange(running, name);
    note("'operator': '%s', 'edge': 'ATB_START'", name);
    if (workspace_size)
        note_block(workspace, workspace_size);
    fill(pack->inTensors, inputs, input_kind);
    fill(pack->outTensors, outputs, "WRITE");
    int status =
        operation->Execute(*pack, reinterpret_cast<uint8_t *>(workspace), workspace_size, &context);
    note("'operator': '%s', 'edge': 'ATB_END'", name);
    running = outer;
    return status;
}

/* The third tensor takes the place of the first, and part of the second's. */
static int run_graph()
{
    Tensor first = matrix(workspace + 4096, 8), second = matrix(workspace + 8192, 16);
    Tensor third = matrix(workspace + 4096, 12), view = matrix(workspace + 8192 + 512, 2);

    for (const Tensor &tensor : {first, second, third})
        note_block(tensor.deviceData, tensor.dataSize);
    run_node({matrix(weights, 4)}, {first});
    run_node({first}, {second});
    run_node({second, view}, {second});
    CHECK(execute("Plugin", {matrix(weights, 4)}, 0, launch));
    run_node({matrix(weights, 4)}, {third});
    return 0;
}

static void allocate()
{
    weights = device_memory(1 << 20);
    workspace = device_memory(WORKSPACE_SIZE);
}

static void run_operators()
{
    Tensors many;
    Tensor on_host = matrix(nullptr, 1);

    for (size_t i = 0; i < INLINE_TENSORS + 6; i++)
        many.push_back(matrix(weights + i * 512, 1));
    on_host.hostData = &stub;
    CHECK(execute("Add", {matrix(weights, 4), on_host}, 0, launch));
    CHECK(execute("LinearOperation", {matrix(weights, 2, BF16, FRACTAL_NZ)}, 4096, launch));
    CHECK(execute("ConcatenateOperation", many, 0, launch));
    CHECK(execute("Decoder_layer", {matrix(weights, 4)}, WORKSPACE_SIZE, run_graph));
}

/* ATB catches the first. The second leaves it by no exit. */
static void throw_from_runners()
{
    CHECK(!execute("Caught", {}, 8192, []() -> int { throw std::runtime_error("no kernel"); }));
    try {
        execute("Escapes", {}, 16384, []() -> int { throw 1; });
        abort();
    } catch (int) {
        note("'operator': 'Escapes', 'edge': 'ATB_END', 'caught': 1");
    }
}

static void run_with_another_layout()
{
    Tensor tensor = matrix(weights, 4);

    tensor.dimNum = number(weights);
    CHECK(execute("Future", {tensor}, 0, launch, ""));
}

int main()
{
    return converse({{"allocate", allocate},
                     {"run", run_operators},
                     {"throw", throw_from_runners},
                     {"other-layout", run_with_another_layout}});
}
