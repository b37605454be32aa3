/*
 * Registers kernels, launches them through every entry point, and runs operators as torch_npu does.
 * A launch's `by` says what its name could be learnt from.
 */
#include "../../standin/frameworks/nnopbase.h"
#include "../../standin/torch_npu/op_command.h"
#include "../../standin/torch_npu/torch_npu.h"
#include "conversation.h"
#include "kernels.h"

#include <vector>

#define IMAGE(name)                                                                                \
    ".pushsection .rodata\n" name ": .incbin \"" name ".o\"\n" name "_end: .popsection\n"

asm(IMAGE("first_image") IMAGE("second_image"));
extern "C" __attribute__((visibility("hidden"))) const char first_image[], first_image_end[],
    second_image[], second_image_end[];

using at_npu::native::OpCommand;

static const uint32_t BLOCKS = 8;

static char stub, unknown_stub, descriptor, graph;
static void *stub_binary, *keyed_binary, *function_binary;
static void *add, *matmul, *fused;
static uintptr_t last_stream = 0x7000;

/* Each launch has a stream of its own, which tells its row from the others. */
static void *expect(const char *name, const char *by, uint32_t blocks = BLOCKS)
{
    note("'launch': '%s', 'by': '%s', 'stream': %lu, 'blocks': %u", name, by, ++last_stream,
         blocks);
    return reinterpret_cast<void *>(last_stream);
}

/* The image is gone as soon as the call has returned. */
static void *load(int (*call)(const rtDevBinary_t *, void **), const char *start, const char *end)
{
    std::vector<char> copy(start, end);
    rtDevBinary_t image = {0x43554245, 0, copy.data(), copy.size()};
    void *binary;

    CHECK(call(&image, &binary));
    explicit_bzero(copy.data(), copy.size());
    return binary;
}

static void register_kernels()
{
    void *rubbish;

    stub_binary = load(rtDevBinaryRegister, first_image, first_image_end);
    CHECK(rtFunctionRegister(stub_binary, &stub, "stub of add", ADD, 0));
    keyed_binary = load(rtRegisterAllKernel, first_image, first_image_end);
    function_binary = load(rtBinaryLoad, first_image, first_image_end);
    CHECK(rtBinaryGetFunctionByName(function_binary, ADD, &add));
    CHECK(
        (rtsFuncGetByEntry ? rtsFuncGetByEntry : rtBinaryGetFunction)(function_binary, 2, &matmul));
    CHECK((rtsFuncGetByName ? rtsFuncGetByName : rtBinaryGetFunctionByName)(function_binary,
                                                                            LONG_NAME, &fused));
    CHECK(!rtBinaryGetFunctionByName(function_binary, "Missing", &rubbish));
}

static void launch_by_stub_and_key(rtArgsEx_t *args)
{
    const char *by = "registration";

    CHECK(rtKernelLaunch(&stub, BLOCKS, args->args, args->size, nullptr, expect(ADD, by)));
    CHECK(rtKernelLaunchWithFlag(&stub, BLOCKS, args, nullptr, expect(ADD, by), 0));
    CHECK(rtKernelLaunchWithFlagV2(&stub, BLOCKS, args, nullptr, expect(ADD, by), 0, nullptr));
    CHECK(rtVectorCoreKernelLaunch(&stub, BLOCKS, args, nullptr, expect(ADD, by), 0, nullptr));
    note("'launch': '%s', 'by': '%s', 'stream': 0, 'blocks': 1", ADD, by);
    CHECK(rtLaunch(&stub));
    CHECK(
        rtKernelLaunchWithHandle(keyed_binary, 1, BLOCKS, args, nullptr, expect(ADD, by), nullptr));
    CHECK(rtKernelLaunchWithHandleV2(keyed_binary, 2, BLOCKS, args, nullptr, expect(MATMUL, by),
                                     nullptr));
    CHECK(rtVectorCoreKernelLaunchWithHandle(keyed_binary, 3, BLOCKS, args, nullptr,
                                             expect(LONG_NAME, by), nullptr));
    CHECK(rtKernelLaunchWithHandle(keyed_binary, 4, BLOCKS, args, nullptr, expect("", "nothing"),
                                   nullptr));
}

static void launch_by_function(rtArgsEx_t *args)
{
    const char *by = "function";
    const rtDim3 shape = {2, 2, 2};

    CHECK(rtLaunchKernelByFuncHandle(add, BLOCKS, args, expect(ADD, by)));
    CHECK(rtLaunchKernelByFuncHandleV2(matmul, BLOCKS, args, expect(MATMUL, by), nullptr));
    CHECK(rtLaunchKernelByFuncHandleV3(fused, BLOCKS, args, expect(LONG_NAME, by), nullptr));
    if (!rtsLaunchKernelWithHostArgs)
        return;
    CHECK(rtsLaunchKernelWithHostArgs(add, BLOCKS, expect(ADD, by), nullptr, args->args, args->size,
                                      nullptr, 0));
    CHECK(rtsLaunchKernelWithDevArgs(add, BLOCKS, expect(ADD, by), nullptr, nullptr, 0, nullptr));
    CHECK(rtsLaunchKernelWithConfig(add, BLOCKS, expect(ADD, by), nullptr, args, nullptr));
    CHECK(rtsLaunchCpuKernel(matmul, BLOCKS, expect(MATMUL, by), nullptr, args));
    CHECK(rtLaunchKernelWithArgsArray(add, BLOCKS, expect(ADD, by), nullptr, &args->args));
    CHECK(rtLaunchSIMTKernelWithArgsArray(add, shape, shape, 0, expect(ADD, "simt", 0), nullptr,
                                          &args->args));
    CHECK(rtLaunchSIMTKernelWithHostArgs(add, shape, shape, 0, expect(ADD, "simt", 0), nullptr,
                                         args->args));
    CHECK(rtFusionLaunch(&descriptor, expect("", "nothing", 0), args));
    CHECK(rtsModelExecuteAsync(&graph, expect("", "graph", 0)));
}

static void launch_by_name(rtArgsEx_t *args)
{
    const rtKernelLaunchNames_t names = {"libcpu_kernels.so", "RunCpuKernel", "Where"};
    const char *by = "call";

    CHECK(rtKernelLaunchFwk("net/Gather", args->args, args->size, 0, expect("net/Gather", by, 0)));
    CHECK(rtKernelLaunchEx(args->args, args->size, 0, expect("", "nothing", 0)));
    CHECK(rtCpuKernelLaunchWithFlag(names.library, "Cast", BLOCKS, args, nullptr,
                                    expect("Cast", by), 0));
    CHECK(rtAicpuKernelLaunchExWithArgs(2, "TopK", BLOCKS, args, nullptr, expect("TopK", by), 0));
    CHECK(rtAicpuKernelLaunchWithFlag(&names, BLOCKS, args, nullptr, expect(names.kernel, by), 0));
}

/* Both are jumps, so the two entry points get one return address. */
__attribute__((noinline)) static int dispatch(bool is_graph, void *stream)
{
    return is_graph ? rtModelExecute(&graph, stream, 0) : rtFftsPlusTaskLaunch(&descriptor, stream);
}

static void launch_from_one_place()
{
    last_stream++;
    for (volatile int i = 0; i < 4; i = i + 1) {
        last_stream--;
        CHECK(dispatch(i == 2, expect("", i == 2 ? "graph" : "nothing", 0)));
    }
}

static void launch_in_every_way()
{
    uint64_t buffer[2] = {};
    rtArgsEx_t args = {buffer, nullptr, sizeof(buffer)};

    launch_by_stub_and_key(&args);
    launch_by_function(&args);
    launch_by_name(&args);
    launch_from_one_place();
    CHECK(rtFftsPlusTaskLaunchWithFlag(&descriptor, expect("", "nothing", 0), 0));
    CHECK(rtModelExecute(&graph, expect("", "graph", 0), 0));
}

/* Every handle then belongs to another kernel, or to none. */
static void reuse_handles()
{
    rtArgsEx_t args = {};
    void *binary, *other;

    CHECK(rtDevBinaryUnRegister(stub_binary));
    CHECK(rtKernelLaunchWithFlag(&stub, BLOCKS, &args, nullptr, expect("", "nothing"), 0));
    CHECK(load(rtDevBinaryRegister, second_image, second_image_end) != stub_binary);
    CHECK(rtKernelLaunchWithFlag(&stub, BLOCKS, &args, nullptr, expect("", "nothing"), 0));
    CHECK(rtFunctionRegister(stub_binary, &stub, "stub of softmax", OTHER, 0));
    CHECK(rtKernelLaunchWithFlag(&stub, BLOCKS, &args, nullptr, expect(OTHER, "reuse"), 0));

    CHECK(rtBinaryUnLoad(function_binary));
    if (rtsBinaryLoadFromData)
        CHECK(
            rtsBinaryLoadFromData(second_image, second_image_end - second_image, nullptr, &binary));
    else
        binary = load(rtBinaryLoad, second_image, second_image_end);
    CHECK(rtBinaryGetFunction(binary, 1, &other) || other != add);
    CHECK(rtLaunchKernelByFuncHandleV3(add, BLOCKS, &args, expect(OTHER, "reuse"), nullptr));

    CHECK(rtDevBinaryUnRegister(keyed_binary));
    CHECK(load(rtRegisterAllKernel, second_image, second_image_end) != keyed_binary);
    CHECK(rtKernelLaunchWithHandle(keyed_binary, 1, BLOCKS, &args, nullptr, expect(OTHER, "reuse"),
                                   nullptr));
    CHECK(rtKernelLaunchWithHandle(keyed_binary, 2, BLOCKS, &args, nullptr, expect("", "nothing"),
                                   nullptr));
}

static int launch_unknown(void *stream)
{
    return rtKernelLaunch(&unknown_stub, BLOCKS, nullptr, 0, nullptr, stream);
}

static int run_aclnn(const char *name, std::function<int(void *)> launch, void *stream)
{
    aclOpExecutor executor = {std::move(launch)};

    note("'operator': '%s', 'source': 'aclnn', 'thread': %d", name, gettid());
    if (!*name)
        return NnopbaseRunWithWorkspace(&executor, stream, nullptr, 0);
    InitL2Phase2Context(name, &executor);
    return CommonOpExecutorRun(nullptr, 0, &executor, stream);
}

static void note_aten(const char *name)
{
    note("'operator': '%s', 'source': 'aten', 'thread': %d", name, gettid());
}

/* The kernel is one that nothing else names. */
static void queue_operators()
{
    for (const char *name : {"aclnnAdd", "aclnnFlashAttentionScore"}) {
        auto run = [name] { return run_aclnn(name, launch_unknown, expect(name, "operator")); };
        note_aten(name);
        OpCommand::RunOpApi(name, run, false);
    }
    note_aten("aclnnGenerated");
    OpCommand::RunOpApiV2(
        "aclnnGenerated", [] { return run_aclnn("", launch_unknown, expect("", "nothing")); },
        false);
    note_aten("aclnnMul");
    OpCommand::RunOpApiV2(
        "aclnnMul",
        [] {
            int status = run_aclnn("aclnnMul", launch_unknown, expect("aclnnMul", "operator"));
            return status ?: launch_unknown(expect("", "nothing"));
        },
        false);
    CHECK(launch_unknown(expect("", "nothing")));
}

static void throw_from_operators()
{
    auto throws = [](void *) -> int { throw c10::Error("the kernel is missing"); };

    for (int i = 0; i < 10; i++) {
        try {
            note_aten("aclnnBroken");
            OpCommand::RunOpApi(
                "aclnnBroken", [&] { return run_aclnn("aclnnBroken", throws, nullptr); }, true);
            abort();
        } catch (const c10::Error &) {
            note("'caught': %d", i);
        }
    }
}

/* Among the addresses are a repeat, a size, one in no block, and one in the tiling data. */
static void use_blocks()
{
    char *input = device_memory(4096), *output = device_memory(8192), *idle = device_memory(512);
    void *words[] = {
        input, output + 1024, input, reinterpret_cast<void *>(4096), input + (1L << 40), idle};
    rtArgsEx_t args = {words, nullptr, sizeof(words), 0, sizeof(words) - sizeof(idle)};

    CHECK(
        rtKernelLaunchFwk("Plain", words, args.tiling_data_offset, 0, expect("Plain", "call", 0)));
    CHECK(
        rtCpuKernelLaunchWithFlag("", "Tiled", BLOCKS, &args, nullptr, expect("Tiled", "call"), 0));
    for (const char *kernel : {"Plain", "Tiled"})
        for (void *address : {words[0], words[1]})
            note("'access': %lu, 'by': '%s'", number(address), kernel);
    for (char *block : {input, output, idle})
        CHECK(aclrtFree(block));
}

int main()
{
    return converse({{"register", register_kernels},
                     {"launch", launch_in_every_way},
                     {"reuse", reuse_handles},
                     {"queue", queue_operators},
                     {"drain", standin_drain_queue},
                     {"throw", throw_from_operators},
                     {"use-blocks", use_blocks}});
}
