/* Random mappings, handles, pool blocks and accesses, against models that recount everything. */
#include "sample_memory.h"

#define SEEDS 10
#define CALLS 2000
#define PAGES 96
#define SLOTS 12
#define SLOT_SIZE 64 /* of a handle, a segment and the addresses that either is given */
#define BLOCKS_PER_SEGMENT 4
#define BLOCK_SIZE (SLOT_SIZE / BLOCKS_PER_SEGMENT)

struct model {
    struct sample *sample;
    struct ledger *ledger; /* is fed directly, so it must take failed frees back by itself */
    uint64_t seed;
    uint64_t observed_bytes; /* as an observer adds them up */
    const struct book *accessed;
    uint64_t accessed_address;

    uint64_t page_owner[PAGES], mappings;
    uint64_t references[SLOTS], mapped_handle[SLOTS]; /* 1 + the handle at each address */
    enum {
        NO_SEGMENT,
        UNUSED,
        TIED
    } segments[SLOTS];
    enum {
        CACHED,
        LIVE,
        AWAITING
    } blocks[SLOTS * BLOCKS_PER_SEGMENT];
};

static int on_event(void *context, const struct event *event)
{
    struct model *model = context;

    if (event->record->kind == RECORD_ACCESS) {
        model->accessed = event->book;
        model->accessed_address = block_address(event->block);
    }
    return 0;
}

static int add_up(void *context, const struct event *event)
{
    struct model *model = context;

    if (event->record->kind == RECORD_ALLOC)
        model->observed_bytes += event->block->size;
    if (event->record->kind == RECORD_FREE)
        model->observed_bytes -= event->block->size;
    return 0;
}

static uint64_t below(struct model *model, uint64_t limit)
{
    return sample_random(&model->seed) % limit;
}

static void push(struct model *model, struct record record)
{
    sample_push(model->sample, record);
    record.process = 1;
    assert_int_equal(ledger_push(model->ledger, &record), 0);
}

static void push_call(struct model *model, enum record_kind kind, struct memory_record call)
{
    push(model, (struct record){kind, .memory = call});
}

static void push_virtual(struct model *model, enum virtual_call call, uint64_t slot,
                         uint64_t handle)
{
    push(model, (struct record){RECORD_VIRTUAL,
                                .virtual_memory = {call, 0, slot * SLOT_SIZE, SLOT_SIZE, handle}});
}

static const struct book *book_of(const struct model *model, enum layer layer)
{
    static const struct book empty;

    return process_find_book(ledger_process(model->ledger, 1), layer,
                             layer == LAYER_HEAP ? DEVICE_HOST : 0)
               ?: &empty;
}

static uint64_t call_on_pages(struct model *model)
{
    uint64_t first = below(model, PAGES), count = 1 + below(model, MIN(PAGES - first, 20));
    struct memory_record call = {LAYER_HEAP, DEVICE_HOST, first, count, .form = FORM_MAPPED};
    uint64_t choice = below(model, 10), owner = choice < 4 ? ++model->mappings : 0;
    uint64_t bytes = 0, runs = 0;

    push_call(model, owner ? RECORD_ALLOC : RECORD_FREE, call);
    if (choice > 7)
        push_call(model, RECORD_FREE_FAILED, call);
    for (uint64_t page = first; choice <= 7 && page < first + count; page++)
        model->page_owner[page] = owner;
    for (size_t page = 0; page < PAGES; page++) {
        owner = model->page_owner[page];
        bytes += owner > 0;
        runs += owner && (!page || model->page_owner[page - 1] != owner);
    }
    assert_int_equal(book_of(model, LAYER_HEAP)->live_bytes, bytes);
    assert_int_equal(book_of(model, LAYER_HEAP)->live_blocks, runs);
    return bytes;
}

static bool handle_is_held(const struct model *model, uint64_t handle)
{
    for (size_t slot = 0; slot < SLOTS; slot++)
        if (model->mapped_handle[slot] == 1 + handle)
            return true;
    return model->references[handle];
}

static uint64_t call_on_handles(struct model *model)
{
    uint64_t handle = below(model, SLOTS), slot = below(model, SLOTS), choice = below(model, 10);
    struct memory_record call = {LAYER_HAL, 0, handle, SLOT_SIZE, .form = FORM_HANDLE};
    uint64_t *mapped = &model->mapped_handle[slot], bytes = 0;

    if (!handle_is_held(model, handle)) {
        push_call(model, RECORD_ALLOC, call);
        model->references[handle] = 1;
    } else if (choice < 5 && model->references[handle]) {
        push_call(model, RECORD_FREE, call);
        if (choice)
            model->references[handle]--;
        else
            push_call(model, RECORD_FREE_FAILED, call);
    } else if (*mapped && choice == 9) {
        push_virtual(model, VIRTUAL_RETAIN, slot, *mapped - 1);
        model->references[*mapped - 1]++;
    } else if (*mapped || model->references[handle]) {
        push_virtual(model, *mapped ? VIRTUAL_UNMAP : VIRTUAL_MAP, slot, handle);
        *mapped = *mapped ? 0 : 1 + handle;
    }
    for (handle = 0; handle < SLOTS; handle++)
        bytes += handle_is_held(model, handle) ? SLOT_SIZE : 0;
    assert_int_equal(book_of(model, LAYER_HAL)->live_bytes, bytes);
    return bytes;
}

static uint64_t pool_bytes(const struct model *model, size_t first, size_t count, unsigned state)
{
    uint64_t bytes = 0;

    for (size_t i = first; i < first + count; i++)
        bytes += model->blocks[i] == state ? BLOCK_SIZE : 0;
    return bytes;
}

static void change_pool(struct model *model)
{
    uint64_t index = below(model, COUNT_OF(model->blocks)), slot = index / BLOCKS_PER_SEGMENT;
    struct memory_record segment = {LAYER_HAL, 0, slot * SLOT_SIZE, SLOT_SIZE};
    struct memory_record block = {LAYER_RT_POOL, 0, index * BLOCK_SIZE, BLOCK_SIZE};
    bool is_empty =
        pool_bytes(model, slot * BLOCKS_PER_SEGMENT, BLOCKS_PER_SEGMENT, CACHED) == SLOT_SIZE;

    if (!model->segments[slot] || (is_empty && below(model, 2))) {
        push_call(model, model->segments[slot] ? RECORD_FREE : RECORD_ALLOC, segment);
        model->segments[slot] = model->segments[slot] ? NO_SEGMENT : UNUSED;
    } else if (model->blocks[index] == CACHED) {
        push_call(model, RECORD_ALLOC, block);
        model->segments[slot] = TIED;
        model->blocks[index] = LIVE;
    } else {
        block.awaits_stream = model->blocks[index] == LIVE && !below(model, 3);
        push_call(model, model->blocks[index] == LIVE ? RECORD_FREE : RECORD_REUSABLE, block);
        model->blocks[index] = block.awaits_stream ? AWAITING : CACHED;
    }
}

static void check_access(struct model *model)
{
    uint64_t address = below(model, (uint64_t)SLOTS * SLOT_SIZE);
    bool in_pool = model->blocks[address / BLOCK_SIZE] == LIVE;

    model->accessed = NULL;
    push(model, (struct record){RECORD_ACCESS, .access = {.inferred = true, .address = address}});
    if (!model->segments[address / SLOT_SIZE]) {
        assert_null(model->accessed);
        return;
    }
    assert_ptr_equal(model->accessed, book_of(model, in_pool ? LAYER_RT_POOL : LAYER_HAL));
    assert_int_equal(model->accessed_address,
                     address - address % (in_pool ? BLOCK_SIZE : SLOT_SIZE));
}

static uint64_t call_on_pool(struct model *model)
{
    uint64_t reserved = 0, in_hal = 0;

    change_pool(model);
    check_access(model);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        reserved += model->segments[slot] == TIED ? SLOT_SIZE : 0;
        in_hal += model->segments[slot] ? SLOT_SIZE : 0;
    }
    const struct pool *pool = &book_of(model, LAYER_RT_POOL)->pool;
    uint64_t live = pool_bytes(model, 0, COUNT_OF(model->blocks), LIVE);
    uint64_t awaiting = pool_bytes(model, 0, COUNT_OF(model->blocks), AWAITING);
    assert_int_equal(pool->reserved_bytes, reserved);
    assert_int_equal(pool->awaiting_bytes, awaiting);
    assert_int_equal(pool_cached_bytes(pool), reserved - live - awaiting);
    return live + in_hal;
}

/* `call` makes one, checks the live ledger, and gives the live bytes of all books. */
static void run_histories(void **state, uint64_t (*call)(struct model *model))
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct model model = {.seed = seed * 0x9e3779b97f4a7c15};
        struct observer observer = {on_event, .context = &model};
        uint64_t bytes = 0;

        assert_int_equal(sample_set_up(state), 0);
        model.sample = *state;
        model.sample->process = 1;
        model.ledger = ledger_new(&(struct ledger_options){.observer = &observer});
        push(&model, (struct record){RECORD_PROCESS, .new_process = {41}});
        for (int i = 0; i < CALLS; i++)
            bytes = call(&model);

        const struct summary *summary = sample_summary(model.sample, NULL);
        observer.event = add_up;
        assert_int_equal(summary_replay(summary, &observer, NULL), 0);
        assert_int_equal(model.observed_bytes, bytes);
        array_for_each (book, &summary->books) {
            assert_int_equal((*book)->frees, book_of(&model, (*book)->layer)->frees);
            assert_int_equal((*book)->unmatched_frees + (*book)->inconsistencies, 0);
        }
        ledger_free(model.ledger);
        assert_int_equal(sample_tear_down(state), 0);
    }
}

static void mappings_agree_with_a_table_of_pages(void **state)
{
    run_histories(state, call_on_pages);
}

static void handles_agree_with_a_count_of_holds(void **state)
{
    run_histories(state, call_on_handles);
}

static void pools_and_accesses_agree_with_a_table_of_blocks(void **state)
{
    run_histories(state, call_on_pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mappings_agree_with_a_table_of_pages),
        cmocka_unit_test(handles_agree_with_a_count_of_holds),
        cmocka_unit_test(pools_and_accesses_agree_with_a_table_of_blocks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
