#include "analysis/holders.h"

#include "analysis/book_order.h"
#include "analysis/moment.h"
#include "analysis/owners.h"
#include "capture/facts.h"

struct census {
    const struct summary *summary;
    holding_list *holdings;
    const struct book *beside; /* or NULL */
    struct owner_tracker owners;
    const struct book *book; /* the replay's, while its blocks are walked */
};

bool books_share_device(const struct summary *summary, const struct book *a, const struct book *b)
{
    const struct dictionary *dictionary = &summary->dictionary;

    if (a->device != b->device)
        return false;
    if (a->process->id == b->process->id)
        return true;
    return a->device != DEVICE_UNKNOWN &&
           !strcmp(dictionary_fact(dictionary, a->process->id, FACT_HOST) ?: "",
                   dictionary_fact(dictionary, b->process->id, FACT_HOST) ?: "");
}

static int add_to_owner(void *context, size_t index, const char *name, uint64_t bytes)
{
    struct holding *holding = &((holding_list *)context)->items[index];

    array_for_each (owner, &holding->owners) {
        if (strcmp(owner->name, name))
            continue;
        owner->blocks++;
        owner->bytes += bytes;
        return 0;
    }
    return array_push(&holding->owners, (struct owner_share){name, 1, bytes});
}

static bool is_newer(const struct noted_block *a, const struct noted_block *b)
{
    return a->id != b->id ? a->id > b->id : a->address > b->address;
}

static bool is_larger(const struct noted_block *a, const struct noted_block *b)
{
    return a->size != b->size ? a->size > b->size : is_newer(a, b);
}

static void offer(struct notable_blocks *notable, const struct noted_block *block,
                  bool (*precedes)(const struct noted_block *, const struct noted_block *))
{
    size_t place = notable->count;

    for (; place && precedes(block, &notable->blocks[place - 1]); place--)
        if (place < NOTABLE_BLOCKS)
            notable->blocks[place] = notable->blocks[place - 1];
    if (place < NOTABLE_BLOCKS)
        notable->blocks[place] = *block;
    notable->count = MIN(notable->count + 1, NOTABLE_BLOCKS);
}

void notable_merge(struct notable_blocks *all, const struct notable_blocks *more, bool by_size)
{
    for (size_t i = 0; i < more->count; i++)
        offer(all, &more->blocks[i], by_size ? is_larger : is_newer);
}

static int count_block(void *context, const struct block *block)
{
    struct census *census = context;
    struct holding *holding = array_last(census->holdings);

    if (block->site->book != census->book ||
        (!census->beside && !replay_shows_block(census->summary, block)))
        return 0;
    struct noted_block noted = note_block(census->summary, block);
    if (!site_holds_segments(noted.site)) {
        offer(&holding->newest, &noted, is_newer);
        offer(&holding->largest, &noted, is_larger);
    }
    return site_shares_add(&holding->shares, &noted)
               ?: owners_ask(&census->owners, block,
                             (struct owner_receiver){add_to_owner, census->holdings,
                                                     census->holdings->count - 1});
}

static int count_book(void *context, const struct book *book, uint64_t time)
{
    struct census *census = context;
    struct holding holding = {
        .book = replay_original_book(census->summary, book),
        .time = time,
        .step = open_step_of(book->process),
        .knows_older_bytes = book->pool.has_totals || !book->process->attached_late,
        .older_bytes = (uint64_t)MAX(book->pool.unseen_bytes, 0),
        .pool = book->pool,
    };

    if (census->beside && !books_share_device(census->summary, book, census->beside))
        return 0;
    census->book = book;
    return array_push(census->holdings, holding)
               ?: process_walk_blocks(book->process, count_block, census);
}

static int on_event(void *context, const struct event *event)
{
    return owners_follow(&((struct census *)context)->owners, event);
}

static int on_step_ended(void *context, const struct process *process, const struct step *step,
                         uint64_t time)
{
    (void)step;
    (void)time;
    return owners_step_ended(&((struct census *)context)->owners, process);
}

static int compare_owners(const void *left, const void *right)
{
    const struct owner_share *a = left, *b = right;

    return COMPARE(b->bytes, a->bytes) ?: strcmp(a->name, b->name);
}

static int compare_holdings(const void *left, const void *right)
{
    return book_order(((const struct holding *)left)->book, ((const struct holding *)right)->book);
}

int holders_beside(holding_list *holdings, const struct summary *summary, struct moment moment,
                   const struct book *book)
{
    struct census census = {summary, holdings, book};
    struct moment_visitor visitor = {
        count_book, {on_event, on_step_ended, .context = &census}, book};

    *holdings = (holding_list){0};
    owners_init(&census.owners, summary);
    int result = moment_visit(summary, moment, &visitor) ?: owners_finish(&census.owners);
    owners_free(&census.owners);
    array_for_each (holding, holdings) {
        site_shares_sort(&holding->shares);
        array_sort(&holding->owners, compare_owners);
    }
    array_sort(holdings, compare_holdings);
    return result;
}

int holders_at(holding_list *holdings, const struct summary *summary, struct moment moment)
{
    return holders_beside(holdings, summary, moment, NULL);
}

void holdings_free(holding_list *holdings)
{
    array_for_each (holding, holdings) {
        site_shares_free(&holding->shares);
        array_free(&holding->owners);
    }
    array_free(holdings);
}
