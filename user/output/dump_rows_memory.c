/* The dump's rows for blocks, and for the calls that bear on the books. */
#include "output/dump_row_parts.h"

#include <stdio.h>

static const char *type_of(enum layer layer, int32_t device)
{
    static const char *const types[LAYER_COUNT] = {
        [LAYER_HAL] = "HAL",
        [LAYER_PTA] = "PTA",
        [LAYER_PTA_WORKSPACE] = "PTA_WORKSPACE",
        [LAYER_MINDSPORE] = "MINDSPORE",
        [LAYER_ATB] = "ATB",
        [LAYER_TORCH_CPU] = "TORCH_CPU",
        [LAYER_HEAP] = "HOST",
        [LAYER_RT_POOL] = "RT_POOL",
        [LAYER_CUSTOM] = "CUSTOM",
    };

    return layer == LAYER_HAL && device == DEVICE_HOST ? "HOST_PINNED" : types[layer];
}

static void add_form(struct vendor_row *row, enum block_form form, const char *plain)
{
    static const char *const names[FORM_COUNT] = {
        [FORM_HANDLE] = "create",
        [FORM_REGISTERED] = "register",
        [FORM_MAPPED] = "mmap",
    };

    row_add_text(row, "alloc_type", names[form] ?: plain);
}

static void add_totals(struct vendor_row *row, const struct memory_record *call,
                       const struct book *book)
{
    const struct pool_totals *totals = &call->totals;

    if (totals->known) {
        row_add_number(row, "total", totals->reserved);
        row_add_number(row, "used", totals->allocated);
        if (totals->active != totals->allocated)
            row_add_number(row, "active", totals->active);
    } else if (book && layer_is_pool(book->layer)) {
        if (book->pool.has_reserved)
            row_add_number(row, "total", book->pool.reserved_bytes);
        row_add_number(row, "used", book->pool.allocated_bytes);
        row_add_text(row, "totals", "counted");
    } else if (book && book->layer == LAYER_HEAP) {
        row_add_number(row, "used", book->steps.live_bytes);
    }
}

static void add_origin(struct vendor_row *row, const struct dictionary *names,
                       const struct memory_record *call)
{
    static const char *const pages[] = {
        [PAGE_NORMAL] = "normal",
        [PAGE_HUGE] = "huge",
        [PAGE_GIANT] = "giant",
    };
    bool on_device = call->layer == LAYER_HAL && row->device != DEVICE_HOST;

    if (call->owner || call->layer != LAYER_HAL) {
        row_add_text(row, "owner", dictionary_name(names, call->owner));
    } else {
        snprintf(row->scratch, sizeof(row->scratch), "CANN@%s",
                 owner_module_name(call->owner_module));
        row_add_text(row, "owner", row->scratch);
    }
    if (on_device)
        row_add_text(row, "page_type", pages[call->page]);
    add_form(row, call->form, on_device ? "alloc" : NULL);
    row_add_text(row, "api", dictionary_name(names, call->api));
    if (call->requested)
        row_add_number(row, "requested", call->requested);
}

static void block_row(struct vendor_row *row, const struct dictionary *names,
                      const struct event *event)
{
    const struct memory_record *call = &event->record->memory;
    bool allocates = event->record->kind == RECORD_ALLOC;

    row_set_kind(row, allocates ? "MALLOC" : "FREE", type_of(call->layer, row->device));
    row->has_pointer = true;
    row->pointer = event->block ? block_address(event->block) : call->address;
    row->stack = call->stack;
    if (event->block)
        row_add_number(row, "allocation_id", event->block->id);
    row_add_address(row, "addr", row->pointer);
    if (event->block || call->size)
        row_add_number(row, "size", event->block ? event->block->size : call->size);
    if (call->layer == LAYER_HAL && row->device == DEVICE_HOST)
        row_add_text(row, "pinned", "true");
    add_totals(row, call, event->book);
    if (allocates)
        add_origin(row, names, call);
    else
        add_form(row, call->form, NULL);
    if (call->stream)
        row_add_address(row, "stream", call->stream);
    if (call->awaits_stream)
        row_add_text(row, "awaits_stream", "true");
    if (call->correlation)
        row_add_number(row, "correlation", call->correlation);
}

/* The vendor has no such rows. Under SYSTEM, its readers take none of them for a block. */
static void call_row(struct vendor_row *row, const struct event *event, const char *type)
{
    const struct record *record = event->record;
    const struct memory_record *call = &record->memory;

    row_set_kind(row, "SYSTEM", type);
    row->stack = call->stack;
    row_add_text(row, "type", type_of(call->layer, row->device));
    if (record->kind != RECORD_ALLOC_FAILED)
        row_add_address(row, "addr", call->address);
    if (call->size)
        row_add_number(row, "size", call->size);
    add_form(row, call->form, NULL);
    if (record->kind == RECORD_REUSABLE)
        add_totals(row, call, event->book);
    else
        row_add_number(row, "status", call->status);
}

/* Holds on a handle get no rows: its FREE row comes when the last has gone. */
static void virtual_row(struct vendor_row *row, const struct event *event)
{
    static const char *const types[VIRTUAL_CALL_COUNT] = {
        [VIRTUAL_RESERVE] = "MEM_RESERVE",
        [VIRTUAL_UNRESERVE] = "MEM_UNRESERVE",
        [VIRTUAL_MAP] = "MEM_MAP",
        [VIRTUAL_UNMAP] = "MEM_UNMAP",
        [VIRTUAL_SEGMENT_ADD] = "SEGMENT_ADD",
        [VIRTUAL_SEGMENT_DROP] = "SEGMENT_DROP",
    };
    const struct virtual_record *call = &event->record->virtual_memory;

    if (!types[call->call])
        return;
    row_set_kind(row, "SYSTEM", types[call->call]);
    row->stack = call->stack;
    row_add_address(row, "addr", call->address);
    if (call->size)
        row_add_number(row, "size", call->size);
    if (call->call == VIRTUAL_MAP)
        row_add_address(row, "handle", event->block ? block_address(event->block) : call->handle);
}

/* Insight ties an access to a block only if the two have the same Ptr. */
static void access_row(struct vendor_row *row, const struct dictionary *names,
                       const struct event *event)
{
    static const char *const kinds[] = {
        [ACCESS_UNKNOWN] = "UNKNOWN",
        [ACCESS_READ] = "READ",
        [ACCESS_WRITE] = "WRITE",
    };
    const struct access_record *access = &event->record->access;
    const struct block *block = event->block;

    row_set_kind(row, "ACCESS", kinds[access->kind]);
    row->name = dictionary_name(names, access->by);
    row->has_pointer = true;
    row->pointer = block ? block_address(block) : access->address;
    if (block)
        row_add_number(row, "allocation_id", block->id);
    row_add_address(row, "addr", access->address);
    if (access->size)
        row_add_number(row, "size", access->size);
    row_add_text(row, "type", block ? type_of(block->site->book->layer, row->device) : NULL);
    row_add_text(row, "dtype", dictionary_name(names, access->dtype));
    row_add_text(row, "format", dictionary_name(names, access->format));
    row_add_text(row, "shape", dictionary_name(names, access->shape));
    row_add_text(row, "inferred", access->inferred ? "true" : NULL);
}

static void oom_row(struct vendor_row *row, const struct dictionary *names,
                    const struct oom_record *oom)
{
    row_set_kind(row, "OOM_DETAIL", "OOM_TRIGGER");
    row->name = "OOM_Trigger";
    row->stack = oom->stack;
    row_add_text(row, "func", dictionary_name(names, oom->api));
    if (oom->size)
        row_add_number(row, "req_size", oom->size);
    row_add_text(row, "type", type_of(oom->layer, row->device));
    row_add_text(row, "size_is_segment", oom->size_is_segment ? "true" : NULL);
}

static void snapshot_row(struct vendor_row *row, const struct event *event)
{
    const struct device_memory_record *memory = &event->record->device_memory;
    const struct book *book = process_find_book(event->process, LAYER_PTA, memory->device);

    row_set_kind(row, "SNAPSHOT", "SNAPSHOT");
    row->name = "Device_Memory";
    row->device = memory->device;
    if (book && pool_has_peak(&book->pool)) {
        if (book->pool.has_reserved)
            row_add_number(row, "reserved", book->pool.reserved_bytes);
        row_add_number(row, "max_reserved", book->pool.peak_reserved_bytes);
        row_add_number(row, "allocated", book->pool.allocated_bytes);
    }
    row_add_number(row, "total", memory->total);
    row_add_number(row, "free", memory->free);
}

void row_of_memory_event(struct vendor_row *row, const struct dictionary *names,
                         const struct event *event)
{
    row->device = event->book ? event->book->device : DEVICE_UNKNOWN;
    switch (event->record->kind) {
    case RECORD_ALLOC:
    case RECORD_FREE:
        block_row(row, names, event);
        break;
    case RECORD_ALLOC_FAILED:
        call_row(row, event, "ALLOC_FAILED");
        break;
    case RECORD_FREE_FAILED:
        call_row(row, event, "FREE_FAILED");
        break;
    case RECORD_REUSABLE:
        call_row(row, event, "BLOCK_REUSABLE");
        break;
    case RECORD_VIRTUAL:
        virtual_row(row, event);
        break;
    case RECORD_ACCESS:
        access_row(row, names, event);
        break;
    case RECORD_OOM:
        oom_row(row, names, &event->record->oom);
        break;
    case RECORD_DEVICE_MEMORY:
        if (event->process->steps.open.chosen)
            snapshot_row(row, event);
        break;
    default:
        break;
    }
}
