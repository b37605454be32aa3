/* The rows of a dump that are about blocks. */
#include "import/dump_state.h"
#include "ledger/layer.h"

#define OWNER_PREFIX "CANN@"
#define UNKNOWN_MODULE UINT8_MAX
/* In halMemAlloc's flag. */
#define FLAG_DEVICE_MASK 0x3ff
#define FLAG_MODULE_SHIFT 56

int dump_layer_of(const char *type, enum layer *layer)
{
    if (!strcasecmp(type, "HOST_PINNED") || !strcasecmp(type, "HOST")) {
        *layer = strcasecmp(type, "HOST") ? LAYER_HAL : LAYER_HEAP;
        return 0;
    }
    for (*layer = 0; *layer < LAYER_COUNT; ++*layer)
        if (!strcasecmp(type, layer_name(*layer)))
            return 0;
    return -1;
}

/* In our own export, rows of other kinds have the layer in their Attr. */
static const char *type_of(const struct dump_event *event)
{
    const char *kind = event->row->cells[COLUMN_EVENT];

    if (!strcasecmp(kind, "MALLOC") || !strcasecmp(kind, "FREE"))
        return event->row->cells[COLUMN_TYPE];
    return attribute(&event->attributes, "type") ?: "HAL";
}

static int read_layer(const struct dump_event *event, enum layer *layer)
{
    if (!dump_layer_of(type_of(event), layer))
        return 0;
    return fail_cell(event->row, COLUMN_ATTR, "'%.40s' is no known layer; use a newer msleaks-bpf",
                     type_of(event));
}

/* The Attr's copy is safe from a spreadsheet, which rounds a long decimal Ptr without a sign. */
static int read_address(const struct dump_event *event, uint64_t *address)
{
    const char *text = event->row->cells[COLUMN_POINTER];

    if (dump_number(event->row, COLUMN_POINTER, text, UINT64_MAX, address))
        return -1;
    uint64_t copy = *address;
    if (strncasecmp(text, "0x", 2) && attribute_number(&event->attributes, "addr", &copy))
        return -1;
    if (copy == *address)
        return 0;
    return fail_cell(event->row, COLUMN_POINTER,
                     "'%.40s' is not the Attr's addr, %.40s, so a spreadsheet has taken it for a "
                     "number and changed it; give the dump as it was written",
                     text, attribute(&event->attributes, "addr"));
}

/* Older dumps give a FREE's size as negative. */
static int read_size(const struct dump_event *event, bool is_needed, uint64_t *size)
{
    const char *text = attribute(&event->attributes, "size");

    if (text)
        return dump_number(event->row, COLUMN_ATTR, text + (*text == '-'), INT64_MAX, size);
    return is_needed ? fail_cell(event->row, COLUMN_ATTR,
                                 "the block has no size; give the dump as it was written")
                     : 0;
}

static int read_totals(const struct attributes *attributes, struct pool_totals *totals)
{
    const char *total = attribute(attributes, "total"), *used = attribute(attributes, "used");

    /* A pool that was first seen in mid-run can count below zero. Our own sums are made afresh. */
    if (!total || !used || *total == '-' || *used == '-' ||
        attribute_is(attributes, "totals", "counted"))
        return 0;
    totals->known = true;
    if (attribute_number(attributes, "total", &totals->reserved) ||
        attribute_number(attributes, "used", &totals->allocated))
        return -1;
    totals->active = totals->allocated;
    return attribute_number(attributes, "active", &totals->active);
}

static uint8_t owner_module_of(const struct attributes *attributes)
{
    const char *owner = attribute(attributes, "owner") ?: "", *id = attribute(attributes, "MID");
    char *end;

    if (id) {
        unsigned long module = strtoul(id, &end, 10);
        return *end ? UNKNOWN_MODULE : MIN(module, UNKNOWN_MODULE);
    }
    if (strncasecmp(owner, OWNER_PREFIX, strlen(OWNER_PREFIX)))
        return UNKNOWN_MODULE;
    owner += strlen(OWNER_PREFIX);
    size_t length = strcspn(owner, "@");
    for (uint8_t module = 0; strcmp(owner_module_name(module), owner_module_name(UNKNOWN_MODULE));
         module++)
        if (strlen(owner_module_name(module)) == length &&
            !strncasecmp(owner, owner_module_name(module), length))
            return module;
    return UNKNOWN_MODULE;
}

static bool read_form(const struct attributes *attributes, enum block_form *form)
{
    static const char *const names[] = {
        [FORM_PLAIN] = "alloc",
        [FORM_HANDLE] = "create",
        [FORM_REGISTERED] = "register",
        [FORM_MAPPED] = "mmap",
    };
    const char *name = attribute(attributes, "alloc_type");

    for (size_t i = 0; name && i < COUNT_OF(names); i++) {
        if (!strcasecmp(name, names[i])) {
            *form = i;
            return true;
        }
    }
    return false;
}

static int read_allocation(struct dump_event *event, struct memory_record *call)
{
    const struct attributes *attributes = &event->attributes;
    struct dump *dump = event->dump;

    call->dump_id = event->entry.sequence + 1;
    /* The layer's own name stands for no owner. */
    if (!attribute_is(attributes, "owner", type_of(event)))
        call->owner = define_name(&dump->definitions, attribute(attributes, "owner"));
    call->api = define_name(&dump->definitions, attribute(attributes, "api"));
    if (call->layer == LAYER_HAL) {
        call->owner_module = owner_module_of(attributes);
        call->page = attribute_is(attributes, "page_type", "huge")    ? PAGE_HUGE
                     : attribute_is(attributes, "page_type", "giant") ? PAGE_GIANT
                                                                      : PAGE_NORMAL;
    }
    if (attribute_number(attributes, "requested", &call->requested))
        return -1;
    call->stack = call->stack ?: define_size_stack(&dump->definitions, call->size);
    return 0;
}

int dump_read_memory(struct dump_event *event)
{
    const struct attributes *attributes = &event->attributes;
    struct memory_record *call = &event->entry.record.memory;
    bool is_free = event->entry.record.kind == RECORD_FREE;
    bool has_form = read_form(attributes, &call->form);

    call->awaits_stream = attribute_is(attributes, "awaits_stream", "true");
    call->device = strncasecmp(type_of(event), "HOST", 4) ? event->device : DEVICE_HOST;
    if (is_free && attribute_is(attributes, "shadow", "true"))
        event->entry.meaning = ROW_SHADOW_FREE;
    else if (is_free && !has_form)
        event->entry.meaning = ROW_FREE_OF_NO_FORM;
    if (read_layer(event, &call->layer) || read_address(event, &call->address) ||
        read_size(event, !is_free, &call->size) ||
        (layer_is_pool(call->layer) && read_totals(attributes, &call->totals)) ||
        attribute_number(attributes, "stream", &call->stream) ||
        attribute_number(attributes, "correlation", &call->correlation) ||
        attribute_number(attributes, "allocation_id", &event->entry.detail) ||
        dump_stack_of_row(&event->dump->stacks, event->row, &call->stack))
        return -1;
    return is_free ? 0 : read_allocation(event, call);
}

int dump_read_call(struct dump_event *event)
{
    const struct attributes *attributes = &event->attributes;
    struct memory_record *call = &event->entry.record.memory;
    uint64_t status = 0;

    read_form(attributes, &call->form);
    call->device = event->device;
    call->owner_module = UNKNOWN_MODULE;
    if (read_layer(event, &call->layer) || attribute_number(attributes, "addr", &call->address) ||
        attribute_number(attributes, "size", &call->size) ||
        read_totals(attributes, &call->totals) || attribute_number(attributes, "status", &status))
        return -1;
    call->status = (uint32_t)status;
    return dump_stack_of_row(&event->dump->stacks, event->row, &call->stack);
}

int dump_read_virtual(struct dump_event *event)
{
    struct virtual_record *call = &event->entry.record.virtual_memory;

    call->device = event->device;
    return attribute_number(&event->attributes, "addr", &call->address) ?:
           attribute_number(&event->attributes, "size", &call->size) ?:
           attribute_number(&event->attributes, "handle", &call->handle) ?:
           dump_stack_of_row(&event->dump->stacks, event->row, &call->stack);
}

int dump_read_access(struct dump_event *event)
{
    const struct attributes *attributes = &event->attributes;
    struct definitions *definitions = &event->dump->definitions;
    struct access_record *access = &event->entry.record.access;
    const char *type = event->row->cells[COLUMN_TYPE], *name = event->row->cells[COLUMN_NAME];

    access->kind = !strcasecmp(type, "READ")    ? ACCESS_READ
                   : !strcasecmp(type, "WRITE") ? ACCESS_WRITE
                                                : ACCESS_UNKNOWN;
    access->inferred = attribute_is(attributes, "inferred", "true");
    access->by = is_absent(name) ? 0 : define_name(definitions, name);
    access->dtype = define_name(definitions, attribute(attributes, "dtype"));
    access->format = define_name(definitions, attribute(attributes, "format"));
    access->shape = define_name(definitions, attribute(attributes, "shape"));
    return dump_number(event->row, COLUMN_POINTER, event->row->cells[COLUMN_POINTER], UINT64_MAX,
                       &access->address)
               ?: attribute_number(attributes, "addr", &access->address) ?: read_size(event, false, &access->size);
}

int dump_read_oom(struct dump_event *event)
{
    const struct attributes *attributes = &event->attributes;
    struct oom_record *oom = &event->entry.record.oom;
    uint64_t flag = (uint64_t)UNKNOWN_MODULE << FLAG_MODULE_SHIFT;

    event->process->has_oom_triggers = true;
    if (attribute_number(attributes, "req_size", &oom->size) ||
        attribute_number(attributes, "flag", &flag))
        return -1;
    /* Our own export names the layer, and has a row of its own for each failed call. */
    if (attribute(attributes, "type"))
        event->entry.meaning = ROW_RECORD;
    oom->size_is_segment = attribute_is(attributes, "size_is_segment", "true");
    oom->device = event->device;
    if (oom->device == DEVICE_UNKNOWN && attribute(attributes, "flag") &&
        attribute_is(attributes, "func", "halMemAlloc"))
        oom->device = (int32_t)(flag & FLAG_DEVICE_MASK);
    oom->owner_module = attribute_is(attributes, "func", "halMemAlloc") ? flag >> FLAG_MODULE_SHIFT
                                                                        : UNKNOWN_MODULE;
    oom->api = define_name(&event->dump->definitions, attribute(attributes, "func"));
    return read_layer(event, &oom->layer)
               ?: dump_stack_of_row(&event->dump->stacks, event->row, &oom->stack);
}
