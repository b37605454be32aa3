/* libextension.so: the native code that the Python workloads call through ctypes. */
#include "../job/job.h"

#include <pthread.h>
#include <stdlib.h>

struct task {
    void (*callback)(void);
    size_t size;
};

static pthread_barrier_t barrier;

__attribute__((constructor)) static void set_up(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
}

OWN_FRAME static int keep_natively(size_t size)
{
    void *block;

    return aclrtMallocAlign32(&block, size, ACL_MEM_MALLOC_NORMAL_ONLY);
}

OWN_FRAME void call_back(void (*callback)(void))
{
    callback();
}

OWN_FRAME static void *native_thread(void *argument)
{
    const struct task *task = argument;

    if (keep_natively(task->size))
        abort();
    return NULL;
}

OWN_FRAME static void *visiting_thread(void *argument)
{
    const struct task *task = argument;

    task->callback();
    return native_thread(argument);
}

/* A new thread runs the callback, if there is one, and then allocates. */
int keep_on_native_thread(size_t size, void (*callback)(void))
{
    struct task task = {callback, size};
    pthread_t thread;

    return pthread_create(&thread, NULL, callback ? visiting_thread : native_thread, &task) ||
           pthread_join(thread, NULL);
}

void meet(void)
{
    pthread_barrier_wait(&barrier);
}

/* Once another thread has called meet(), allocates while that thread is in stand_by(). */
int keep_while_other_stands_by(size_t size)
{
    int status;

    meet();
    meet();
    status = keep_natively(size);
    meet();
    return status;
}

void stand_by(void)
{
    meet();
    meet();
}
