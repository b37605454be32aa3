#include "sample_memory.h"

void sample_call(struct sample *sample, enum record_kind kind, struct memory_record call)
{
    sample_push(sample, (struct record){kind, .memory = call});
}

void sample_virtual(struct sample *sample, enum virtual_call call, uint64_t address, uint64_t size,
                    uint64_t handle)
{
    sample_push(sample, (struct record){RECORD_VIRTUAL,
                                        .virtual_memory = {call, 0, address, size, handle}});
}

void sample_create_handle(struct sample *sample, uint64_t handle, uint64_t size, uint32_t stack)
{
    sample_call(sample, RECORD_ALLOC,
                (struct memory_record){LAYER_HAL, 0, handle, size, stack, .form = FORM_HANDLE});
}

void sample_release_handle(struct sample *sample, uint64_t handle)
{
    sample_call(sample, RECORD_FREE,
                (struct memory_record){.address = handle, .form = FORM_HANDLE});
}

void sample_pool_call(struct sample *sample, enum record_kind kind, enum layer layer,
                      uint64_t address, uint64_t size, struct pool_totals totals)
{
    sample_call(sample, kind, (struct memory_record){layer, 0, address, size, .totals = totals});
}

void sample_pages(struct sample *sample, enum record_kind kind, uint64_t address, uint64_t size)
{
    sample_call(
        sample, kind,
        (struct memory_record){LAYER_HEAP, DEVICE_HOST, address, size, .form = FORM_MAPPED});
}

const struct book *sample_book(const struct sample *sample, enum layer layer, int32_t device)
{
    const struct book *book = process_find_book(sample->summary->processes.items[0], layer, device);

    assert_non_null(book);
    return book;
}
