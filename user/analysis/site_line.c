#include "analysis/site_line.h"

#include "analysis/short_name.h"
#include "base/text.h"
#include "capture/facts.h"

#include <inttypes.h>

#define SHORT_NAME_SIZE 56

static struct place_text describe_python(const struct symbol *symbol)
{
    struct place_text brief;

    snprintf(brief.text, sizeof(brief.text), "%.80s:%u in %.80s",
             text_base_name(symbol->file ?: "?"), symbol->line, symbol->function ?: "?");
    return brief;
}

/* As `function file:line`, or as much of that as is known. */
static struct place_text describe_native(const struct place *place)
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

struct place_text place_describe(const struct place *place)
{
    return place->frame->python ? describe_python(place->symbol) : describe_native(place);
}

struct place_text stack_line(const struct summary *summary, uint32_t stack, enum layer layer)
{
    const struct dictionary *dictionary = &summary->dictionary;
    struct place_text line = {"?"};
    struct places places;

    if (!places_of(&places, dictionary, dictionary_stack(dictionary, stack), layer) &&
        places.list.count)
        line = place_describe(&places.list.items[places.headline]);
    array_free(&places.list);
    return line;
}

bool site_has_code(const struct summary *summary, const struct site *site)
{
    const struct stack *stack = dictionary_stack(&summary->dictionary, site->stack);

    if (stack->depth != 1 || !dictionary_fact(&summary->dictionary, 0, FACT_ORIGIN))
        return stack->depth;
    const struct frame *frame = dictionary_frame(&summary->dictionary, stack->frames[0]);
    return frame->python || frame->module;
}

struct place_text site_line(const struct summary *summary, const struct site *site)
{
    struct place_text line;

    if (dictionary_stack(&summary->dictionary, site->stack)->depth)
        return stack_line(summary, site->stack, site->book->layer);
    snprintf(line.text, sizeof(line.text),
             site->unsampled ? "the unsampled part of %s" : "a %s site without a stack",
             layer_name(site->book->layer));
    return line;
}

struct place_text site_without_stack(const struct summary *summary, const struct site *site)
{
    if (site->unsampled)
        return (struct place_text){"left out by --sample-stacks"};
    if (site->stack_lost)
        return (struct place_text){"stacks lost: the buffer was too full"};
    if (dictionary_fact(&summary->dictionary, 0, FACT_ORIGIN))
        return (struct place_text){"the imported file has no stack for it"};
    if (site->book->layer == LAYER_ATB)
        return (struct place_text){"ATB's blocks have no stack"};
    return summary->start.stacks ? (struct place_text){"no stack could be read"}
                                 : (struct place_text){"recorded with --no-stacks"};
}
