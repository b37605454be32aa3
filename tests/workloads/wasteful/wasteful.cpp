/* Operators on torch_npu's tensors, of which one is made too early and one is kept too long. */
#include "../../standin/torch_npu/op_command.h"
#include "../../standin/torch_npu/torch_npu.h"
#include "../launches/conversation.h"

static c10::DataPtr new_tensor(size_t size)
{
    return c10_npu::NPUCachingAllocator::allocator.load()->allocate(size);
}

static void use(const char *name, const c10::DataPtr &tensor)
{
    void *words[] = {tensor.data};

    at_npu::native::OpCommand::RunOpApi(
        name, [&] { return rtKernelLaunchFwk(name, words, sizeof(words), 0, nullptr); }, true);
}

static void waste()
{
    c10::DataPtr early = new_tensor(4096);
    {
        c10::DataPtr prompt = new_tensor(1024);
        use("aclnnPrompt", prompt);
    }
    c10::DataPtr late = new_tensor(8192);
    use("aclnnLate", late);
    c10::DataPtr last = new_tensor(2048);
    use("aclnnLast", last);
    use("aclnnEarly", early);
    note("'early_allocation': 4096, 'late_deallocation': 8192");
}

int main()
{
    c10_npu::SetDevice(1);
    return converse({{"waste", waste}});
}
