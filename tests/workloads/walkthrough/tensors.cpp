/* What torch.py calls, through ctypes: the stand-in torch_npu's pool behind a C interface. */
#include "../../standin/torch_npu/torch_npu.h"

extern "C" {
#include "../../standin/include/acl.h"
#include "../../standin/include/rt.h"
#include "../../standin/include/standin.h"
}

static std::string last_error;

extern "C" {

void open_device(uint64_t capacity)
{
    standin_set_device_capacity(capacity);
    aclInit(nullptr);
    c10_npu::SetDevice(0);
}

/* Null if the pool threw. */
c10::DataPtr *new_storage(size_t size)
{
    try {
        return new c10::DataPtr(c10_npu::NPUCachingAllocator::allocator.load()->allocate(size));
    } catch (const c10::Error &error) {
        last_error = error.what();
        return nullptr;
    }
}

const char *storage_error()
{
    return last_error.c_str();
}

void delete_storage(c10::DataPtr *storage)
{
    delete storage;
}

int launch(const char *kernel, const c10::DataPtr *output)
{
    void *arguments[] = {output->data};

    return rtKernelLaunchFwk(kernel, arguments, sizeof(arguments), 0, nullptr);
}

/* The pool's own figures, as JSON. */
const char *pool_figures()
{
    static char text[1024];
    FILE *stream = fmemopen(text, sizeof(text), "w");

    if (!stream)
        return nullptr;
    standin_print_pools(stream);
    fclose(stream);
    return text;
}
}
