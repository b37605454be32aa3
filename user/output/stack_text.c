#include "output/stack_text.h"

#include "analysis/places.h"
#include "analysis/site_line.h"
#include "base/text.h"

#include <inttypes.h>

#define INDENT "     "
#define SHORT_STACK_CALLERS 4

/* A line of frames, each after an arrow, that stops when it is full. */
struct chain {
    char text[SHORT_STACK_CALLERS * (sizeof(struct place_text) + 4)];
    size_t length, room, links;
    const struct place *last;
    bool is_full;
};

static void chain_add(struct chain *chain, const struct place *place)
{
    /* Recursion would fill the line and hide the frame that tells this site from the next. */
    if (chain->is_full ||
        (chain->last && chain->last->symbol == place->symbol && place->frame->python))
        return;
    struct place_text link = place_describe(place);
    chain->is_full =
        chain->links == SHORT_STACK_CALLERS ||
        (chain->links && chain->length + strlen(" <- ") + strlen(link.text) > chain->room);
    if (chain->is_full)
        return;
    chain->length += (size_t)snprintf(chain->text + chain->length,
                                      sizeof(chain->text) - chain->length, " <- %s", link.text);
    chain->links++;
    chain->last = place;
}

/* What lies between the allocator and a Python headline: its first native and Python places. */
static void write_inner_places(struct screen *screen, const struct places *places)
{
    const struct place *caller = &places->list.items[places->caller];
    const struct place *headline = &places->list.items[places->headline], *python = caller;

    if (caller == headline)
        return;
    while (!python->frame->python)
        python++;
    bool has_both = python != caller && python != headline;
    screen_line(screen, STYLE_DIM, INDENT " in %s%s%s", place_describe(caller).text,
                has_both ? " <- " : "", has_both ? place_describe(python).text : "");
}

/* Every stack ends like this. */
static bool starts_program(const struct place *place)
{
    const char *function = place->frame->python ? NULL : place->symbol->function;

    return function &&
           (text_starts_with(function, "__libc_start_") || !strcmp(function, "start_thread"));
}

/* Without libc's debug file, what calls `main` or a thread's function has no name. */
static bool is_nameless_in_libc(const struct place *place)
{
    return !place->symbol->function &&
           text_starts_with(text_base_name(place->frame->module_path ?: ""), "libc.so");
}

static const struct place *last_caller(const struct places *places, bool cut)
{
    const struct place *headline = &places->list.items[places->headline], *last = headline;

    while (last < array_last(&places->list) && !starts_program(last + 1))
        last++;
    while (!cut && last > headline && is_nameless_in_libc(last))
        last--;
    return last;
}

/* Only those of the headline's kind: the callers of the user's line are the user's lines. */
static void write_callers(struct screen *screen, const struct places *places, bool cut)
{
    const struct place *headline = &places->list.items[places->headline];
    const char *cut_mark = cut ? " (stack cut off)" : "";
    struct chain chain = {.room = screen->width - strlen(INDENT " <- ...") - strlen(cut_mark)};
    const struct place *last = last_caller(places, cut);

    for (const struct place *place = headline + 1; place <= last; place++)
        if (place->role == headline->role)
            chain_add(&chain, place);
    if (chain.length || cut)
        screen_line(screen, STYLE_DIM, INDENT "%.*s%s%s", (int)MIN(chain.length, chain.room),
                    chain.text, chain.is_full ? " <- ..." : "", cut_mark);
}

static void write_native_in_full(struct screen *screen, const struct place *place)
{
    const struct symbol *symbol = place->symbol;
    const char *module = text_base_name(place->frame->module_path ?: "");
    char line[16] = "", address[24] = "";

    if (symbol->file && symbol->line)
        snprintf(line, sizeof(line), ":%u", symbol->line);
    if (place->frame->address)
        snprintf(address, sizeof(address), "%s0x%" PRIx64, *module ? "+" : "",
                 place->frame->address);
    screen_wrapped(screen, STYLE_PLAIN, INDENT "  %s%s%s%s%s%s%s%s", symbol->function ?: "",
                   symbol->function ? " " : "", symbol->file ?: "", line, symbol->file ? " " : "",
                   module, address, symbol->inlined ? " (inlined)" : "");
}

static void write_full_stack(struct screen *screen, const struct places *places,
                             const struct stack *stack)
{
    array_for_each (place, &places->list) {
        const struct symbol *symbol = place->symbol;

        if (place->frame->python)
            screen_wrapped(screen, STYLE_PLAIN, INDENT "  %s:%u in %s", symbol->file ?: "?",
                           symbol->line, symbol->function ?: "?");
        else
            write_native_in_full(screen, place);
    }
    if (stack->python == PYTHON_CUT)
        screen_line(screen, STYLE_DIM, INDENT "  (Python stack cut off)");
    if (stack->cut)
        screen_line(screen, STYLE_DIM, INDENT "  (%sstack cut off)",
                    stack->python == PYTHON_WHOLE || stack->python == PYTHON_CUT ? "native " : "");
}

static const char *why_no_python(const struct stack *stack)
{
    if (stack->python == PYTHON_ABSENT)
        return "  (no Python on this thread)";
    return stack->python == PYTHON_LOST ? "  (Python frames lost)" : "";
}

static struct headline describe_site(const struct summary *summary, const struct site *site,
                                     const struct places *places)
{
    struct headline headline;

    if (places->list.count)
        snprintf(headline.text, sizeof(headline.text), "%s%s%s%s",
                 place_describe(&places->list.items[places->headline]).text,
                 *places->via ? "  via " : "", places->via,
                 why_no_python(dictionary_stack(&summary->dictionary, site->stack)));
    else
        snprintf(headline.text, sizeof(headline.text), "(%s)",
                 site_without_stack(summary, site).text);
    return headline;
}

/* If memory runs out the list is empty, and the screen has failed. */
static struct places places_of_site(struct screen *screen, const struct summary *summary,
                                    const struct site *site)
{
    const struct stack *stack = dictionary_stack(&summary->dictionary, site->stack);
    struct places places;

    screen->failed |= places_of(&places, &summary->dictionary, stack, site->book->layer) != 0;
    return places;
}

struct headline headline_of(struct screen *screen, const struct summary *summary,
                            const struct site *site)
{
    struct places places = places_of_site(screen, summary, site);
    struct headline headline = describe_site(summary, site, &places);

    array_free(&places.list);
    return headline;
}

static void write_short_stack(struct screen *screen, const struct places *places,
                              const struct stack *stack)
{
    bool is_python = places->list.items[places->headline].frame->python;

    write_inner_places(screen, places);
    write_callers(screen, places, is_python ? stack->python == PYTHON_CUT : stack->cut);
}

void write_site_stack(struct screen *screen, const struct summary *summary, const struct site *site,
                      bool in_full)
{
    const struct stack *stack = dictionary_stack(&summary->dictionary, site->stack);
    struct places places = places_of_site(screen, summary, site);

    screen_line(screen, places.list.count ? STYLE_CODE : STYLE_WARNING, INDENT "%s",
                describe_site(summary, site, &places).text);
    if (places.list.count)
        (in_full ? write_full_stack : write_short_stack)(screen, &places, stack);
    array_free(&places.list);
}
