/* The sites that hold most, with their stacks. */
#include "base/text.h"
#include "output/places.h"
#include "output/short_name.h"
#include "output/terminal_views.h"

#include <inttypes.h>

#define INDENT "     "
#define SHORT_NAME_SIZE 56
#define SHORT_STACK_CALLERS 4

struct place_text {
    char text[192];
};

/* As `function file:line`, or as much of that as is known. */
static struct place_text describe_briefly(const struct place *place)
{
    const struct symbol *symbol = place->symbol;
    const char *module = text_base_name(place->frame->module_path ?: "");
    char name[SHORT_NAME_SIZE + 24];
    struct place_text brief;

    if (symbol->function)
        shorten_function_name(symbol->function, name, SHORT_NAME_SIZE);
    else
        snprintf(name, sizeof(name), "%.*s%s0x%" PRIx64, SHORT_NAME_SIZE, module,
                 *module ? "+" : "", place->frame->address);
    if (symbol->file && symbol->line)
        snprintf(brief.text, sizeof(brief.text), "%s %.80s:%u", name, text_base_name(symbol->file),
                 symbol->line);
    else if (symbol->function && *module)
        snprintf(brief.text, sizeof(brief.text), "%s (%.80s)", name, module);
    else
        snprintf(brief.text, sizeof(brief.text), "%s", name);
    return brief;
}

static void write_callers(struct screen *screen, const struct places *places, bool cut)
{
    char line[SHORT_STACK_CALLERS * (sizeof(struct place_text) + 4)] = "";
    size_t next = places->caller + 1, length = 0;
    size_t end = MIN(places->list.count, next + SHORT_STACK_CALLERS);
    const char *cut_mark = cut ? " (stack cut off)" : "";
    size_t room = screen->width - strlen(INDENT " <- ...") - strlen(cut_mark);

    for (; next < end; next++) {
        struct place_text caller = describe_briefly(&places->list.items[next]);

        if (length && length + strlen(" <- ") + strlen(caller.text) > room)
            break;
        length += (size_t)snprintf(line + length, sizeof(line) - length, " <- %s", caller.text);
    }
    if (length || cut)
        screen_line(screen, STYLE_DIM, INDENT "%.*s%s%s", (int)MIN(length, room), line,
                    next < places->list.count ? " <- ..." : "", cut_mark);
}

static void write_place_in_full(struct screen *screen, const struct place *place)
{
    const struct symbol *symbol = place->symbol;
    const char *module = text_base_name(place->frame->module_path ?: "");
    char line[16] = "";

    if (symbol->file && symbol->line)
        snprintf(line, sizeof(line), ":%u", symbol->line);
    screen_wrapped(screen, STYLE_PLAIN, INDENT "  %s%s%s%s%s%s%s0x%" PRIx64 "%s",
                   symbol->function ?: "", symbol->function ? " " : "", symbol->file ?: "", line,
                   symbol->file ? " " : "", module, *module ? "+" : "", place->frame->address,
                   symbol->inlined ? " (inlined)" : "");
}

static void write_full_stack(struct screen *screen, const struct places *places, bool cut)
{
    array_for_each (place, &places->list)
        write_place_in_full(screen, place);
    if (cut)
        screen_line(screen, STYLE_DIM, INDENT "  (stack cut off)");
}

static const char *why_no_stack(const struct summary *summary, const struct site *site)
{
    if (site->stack_lost)
        return "stacks lost: the buffer was too full";
    return summary->start.stacks ? "no stack could be read" : "recorded with --no-stacks";
}

static void write_stack(struct screen *screen, const struct summary *summary,
                        const struct site *site, bool full_stacks)
{
    const struct stack *stack = dictionary_stack(&summary->dictionary, site->stack);
    struct places places;

    if (!stack->depth) {
        screen_line(screen, STYLE_WARNING, INDENT "(%s)", why_no_stack(summary, site));
        return;
    }
    if (places_of(&places, &summary->dictionary, stack, site->book->layer)) {
        screen->failed = true;
        return;
    }
    screen_line(screen, STYLE_CODE, INDENT "%s%s%s",
                describe_briefly(&places.list.items[places.caller]).text,
                places.entry_call ? "  via " : "", places.entry_call ?: "");
    if (full_stacks)
        write_full_stack(screen, &places, stack->cut);
    else
        write_callers(screen, &places, stack->cut);
    array_free(&places.list);
}

static void write_figures(struct screen *screen, size_t number, const struct site *site)
{
    const struct book *book = site->book;
    const char *owner = site_owner(site);
    char amount[160], steps[64] = "";

    if (site->live_steps)
        snprintf(steps, sizeof(steps), " from %s step%s", label_count(site->live_steps).text,
                 plural(site->live_steps));
    if (site->live_bytes)
        snprintf(amount, sizeof(amount), "%s in %s block%s%s", label_bytes(site->live_bytes).text,
                 label_count(site->live_blocks).text, plural(site->live_blocks), steps);
    else
        snprintf(amount, sizeof(amount), "%s at the peak, %s allocation%s in all",
                 label_bytes(site->bytes_at_peak).text, label_count(site->allocations).text,
                 plural(site->allocations));
    screen_line(screen, STYLE_PLAIN, "%3zu. %s  (pid %u, %s, %s%s%s)", number, amount,
                book->process->pid, label_device(book->device).text, layer_name(book->layer),
                owner ? ", " : "", owner ?: "");
}

void view_sites(struct screen *screen, const struct summary *summary, unsigned top_sites,
                bool full_stacks)
{
    const struct listed_site *sites = summary->sites.items;
    bool any_live = summary->sites.count && sites[0].site->live_bytes;
    size_t holders = 0;

    /* The sites are sorted by live bytes and then by bytes at the peak, so holders come first. */
    array_for_each (listed, &summary->sites)
        holders += (any_live ? listed->site->live_bytes : listed->site->bytes_at_peak) > 0;
    if (!holders)
        return;
    screen_section(screen,
                   any_live ? "Sites that hold the most memory"
                            : "Nothing recorded is still live. Sites that held most at the peak");
    for (size_t i = 0; i < MIN(holders, top_sites); i++) {
        write_figures(screen, i + 1, sites[i].site);
        write_stack(screen, summary, sites[i].site, full_stacks);
    }
    if (holders > top_sites)
        screen_line(screen, STYLE_DIM, "  ... and %s smaller site%s: --json lists them all",
                    label_count(holders - top_sites).text, plural(holders - top_sites));
}
