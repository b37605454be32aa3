#include "probe/pool_anchor.h"

#include "base/error.h"
#include "probe/references.h"

/* Of "torch.memory_usage". A compiler can copy it in pieces, and keep only this one as data. */
#define ANCHOR "torch.memory_usa"
/* The fewest in any release. */
#define MIN_CALLS 3
/* The text can be in a constructor, in a factory above that, or in a part that was split off. */
#define MAX_LEVELS 4

enum text {
    TEXT_ANCHOR,
    TEXT_MALLOC,
    TEXT_FREE,
    TEXT_COUNT
};

static const char *const log_texts[TEXT_COUNT] = {
    [TEXT_MALLOC] = "PTA CachingAllocator malloc: malloc =",
    [TEXT_FREE] = "PTA CachingAllocator free: free =",
};

struct hunt {
    struct elf_file *file;
    address_list places[TEXT_COUNT];
    address_list users[TEXT_COUNT]; /* functions; the anchor's are the candidates */
    address_list fitting;
};

static bool has_address(const address_list *list, uint64_t address)
{
    array_for_each (known, list)
        if (*known == address)
            return true;
    return false;
}

static int add_once(address_list *list, uint64_t address)
{
    return has_address(list, address) ? 0 : array_push(list, address);
}

static int find_users(struct hunt *hunt)
{
    address_list all = {0};
    reference_list references = {0};
    int status = 0;

    for (enum text text = 0; !status && text < TEXT_COUNT; text++) {
        if (log_texts[text])
            status = references_find_text(hunt->file, log_texts[text], &hunt->places[text]);
        array_for_each (place, &hunt->places[text])
            status |= add_once(&all, *place);
    }
    status = status ?: references_find(hunt->file, &all, &references);
    array_for_each (reference, &references)
        for (enum text text = 0; text < TEXT_COUNT; text++)
            if (has_address(&hunt->places[text], reference->target))
                status |= add_once(&hunt->users[text], reference->function);
    array_free(&references);
    array_free(&all);
    return status;
}

struct callers {
    size_t calls;
    uint64_t only;            /* the function that makes them all, or 0 */
    bool include[TEXT_COUNT]; /* a user of each text */
};

static struct callers callers_of(const struct hunt *hunt, const reference_list *references,
                                 uint64_t function)
{
    struct callers callers = {0};

    array_for_each (reference, references) {
        if (reference->target != function)
            continue;
        callers.only =
            !callers.calls++ || callers.only == reference->function ? reference->function : 0;
        for (enum text text = TEXT_MALLOC; text < TEXT_COUNT; text++)
            callers.include[text] |= has_address(&hunt->users[text], reference->function);
    }
    return callers;
}

/* Allocations without their frees would look like a leak, so both must call it. */
static bool fits(const struct hunt *hunt, const struct callers *callers)
{
    for (enum text text = TEXT_MALLOC; text < TEXT_COUNT; text++)
        if (hunt->users[text].count && !callers->include[text])
            return false;
    return callers->calls >= MIN_CALLS && !callers->only;
}

static bool is_pool_code(const struct hunt *hunt, uint64_t function)
{
    return has_address(&hunt->users[TEXT_MALLOC], function) ||
           has_address(&hunt->users[TEXT_FREE], function);
}

/* Sorts the candidates into those that fit, and those whose only caller takes their place. */
static int climb(struct hunt *hunt)
{
    address_list *candidates = &hunt->users[TEXT_ANCHOR], above = {0};
    reference_list references = {0};
    int status = references_find(hunt->file, candidates, &references);

    array_for_each (candidate, candidates) {
        struct callers callers = callers_of(hunt, &references, *candidate);

        if (is_pool_code(hunt, *candidate))
            continue;
        if (fits(hunt, &callers))
            status |= add_once(&hunt->fitting, *candidate);
        else if (callers.only)
            status |= add_once(&above, callers.only);
    }
    array_free(&references);
    array_free(candidates);
    *candidates = above;
    return status;
}

static int run_hunt(struct hunt *hunt)
{
    if (references_find_bytes(hunt->file, ANCHOR, &hunt->places[TEXT_ANCHOR]))
        return -1;
    if (!hunt->places[TEXT_ANCHOR].count)
        return fail("the library has neither the report function's symbol nor its text");
    if (find_users(hunt))
        return -1;
    array_for_each (user, &hunt->users[TEXT_ANCHOR])
        if (is_pool_code(hunt, *user))
            return fail("the report function has been inlined, as link-time optimisation does");
    for (int level = 0; level < MAX_LEVELS && !hunt->fitting.count; level++)
        if (climb(hunt))
            return -1;
    if (hunt->fitting.count > 1)
        return fail("%zu functions look like the report function", hunt->fitting.count);
    return hunt->fitting.count ? 0 : fail("no function looks like the report function");
}

int pool_anchor_find(struct elf_file *file, uint64_t *address)
{
    struct hunt hunt = {file};
    int status = run_hunt(&hunt);

    *address = hunt.fitting.count ? hunt.fitting.items[0] : 0;
    for (enum text text = 0; text < TEXT_COUNT; text++) {
        array_free(&hunt.places[text]);
        array_free(&hunt.users[text]);
    }
    array_free(&hunt.fitting);
    return status;
}
