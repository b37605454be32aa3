#include "analysis/suspects.h"

#include "analysis/site_line.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>

#define MODULE_SOURCE "torch/nn/modules/"
#define MAX_LISTED_LINES 4

typedef ARRAY(struct suspect) suspect_list;

/* Native code has no telling who the user is, so there each stack stands for itself. */
static struct suspect describe_site(const struct summary *summary, const struct listed_site *listed)
{
    const struct dictionary *dictionary = &summary->dictionary;
    const struct stack *stack = dictionary_stack(dictionary, listed->site->stack);
    struct suspect suspect = {listed, .line = listed->id};
    enum place_role best = PLACE_NATIVE;

    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = dictionary_frame(dictionary, stack->frames[i]);
        enum place_role role = frame_role(frame);

        if (role > best) {
            best = role;
            suspect.line = frame_hash(frame, 0);
        }
        suspect.in_model |=
            frame->python && strstr(frame->symbols.items[0].file ?: "", MODULE_SOURCE);
    }
    if (!site_has_code(summary, listed->site))
        suspect.line = 0;
    return suspect;
}

static uint64_t kind_of_memory(const struct listed_site *listed)
{
    const struct book *book = listed->site->book;

    return (uint64_t)book->layer << 2 | (book->device == DEVICE_HOST) << 1 |
           listed->judgement.suppressed;
}

static uint64_t graph_key(const struct suspect *suspect, const struct inquiry *inquiry)
{
    return hash_number((uint64_t)lround(inquiry->rhythm(suspect->listed)),
                       kind_of_memory(suspect->listed) + 1);
}

/* An autograd graph keeps the batch, every layer's output and the loss, all in one rhythm. */
static int assign_mistakes(const struct summary *summary, suspect_list *suspects,
                           const struct inquiry *inquiry, struct map *graphs)
{
    array_for_each (suspect, suspects) {
        size_t *count = map_ensure(graphs, graph_key(suspect, inquiry));

        if (!count)
            return -1;
        *count += suspect->in_model;
    }
    array_for_each (suspect, suspects) {
        const struct site *site = suspect->listed->site;
        uint64_t key = graph_key(suspect, inquiry);
        enum python_part python = dictionary_stack(&summary->dictionary, site->stack)->python;
        bool joins = *(size_t *)map_find(graphs, key) > 0 && site->book->layer != LAYER_HEAP &&
                     (python == PYTHON_WHOLE || python == PYTHON_CUT);

        suspect->mistake =
            joins ? key : hash_number(kind_of_memory(suspect->listed), suspect->line);
    }
    return 0;
}

static int add_up_weights(suspect_list *suspects)
{
    struct map sums = MAP_OF(double);

    for (int reading = 0; reading <= 1; reading++) {
        array_for_each (suspect, suspects) {
            uint64_t book = hash_number((uintptr_t)suspect->listed->site->book, suspect->mistake);
            uint64_t keys[] = {book, hash_number(suspect->line, book)};
            double *totals[] = {&suspect->book_weight, &suspect->line_weight};

            for (size_t i = 0; i < COUNT_OF(keys); i++) {
                double *sum = map_ensure(&sums, keys[i]);

                if (!sum) {
                    map_clear(&sums);
                    return -1;
                }
                *sum += reading ? 0 : suspect->weight;
                *totals[i] = *sum;
            }
        }
    }
    map_clear(&sums);
    return 0;
}

static int compare_suspects(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    const struct book *x = a->listed->site->book, *y = b->listed->site->book;

    return COMPARE(a->mistake, b->mistake) ?: COMPARE(b->book_weight, a->book_weight) ?:
           COMPARE(x->process->id, y->process->id) ?: COMPARE(x->device, y->device) ?:
           COMPARE(b->line_weight, a->line_weight) ?: COMPARE(a->line, b->line) ?:
           COMPARE(b->weight, a->weight) ?: COMPARE(a->listed, b->listed);
}

static struct mistake mistake_at(const struct suspect *first, const struct suspect *end)
{
    struct mistake mistake = {first};
    const struct process *process = NULL;
    size_t in_model = 0;

    for (const struct suspect *next = first; next < end && next->mistake == first->mistake;
         next++) {
        const struct book *book = next->listed->site->book;

        mistake.count++;
        mistake.processes += book->process != process;
        process = book->process;
        if (book == first->listed->site->book) {
            mistake.count_in_book++;
            in_model += next->in_model;
        }
    }
    mistake.is_graph = in_model && mistake.count_in_book > 2;
    return mistake;
}

static int complete(struct finding *finding, const struct mistake *mistake)
{
    for (size_t i = 0; i < mistake->count; i++)
        if (array_push(&finding->sites, mistake->suspects[i].listed->site))
            return -1;
    if (mistake->processes < 2)
        return 0;
    return finding_add_evidence(finding, "%s processes do the same. These figures are the worst's.",
                                label_count(mistake->processes).text);
}

static int report_each(const struct summary *summary, const suspect_list *suspects,
                       const struct inquiry *inquiry, finding_list *findings)
{
    for (size_t first = 0; first < suspects->count;) {
        struct mistake mistake =
            mistake_at(&suspects->items[first], suspects->items + suspects->count);
        size_t before = findings->count;

        if (inquiry->describe(summary, &mistake, findings) ||
            (findings->count > before && complete(array_last(findings), &mistake)))
            return -1;
        first += mistake.count;
    }
    return 0;
}

static int gather(const struct summary *summary, const struct inquiry *inquiry,
                  suspect_list *suspects)
{
    struct map graphs = MAP_OF(size_t);

    array_for_each (listed, &summary->sites) {
        double weight = inquiry->weigh(listed);

        if (weight < 0)
            continue;
        if (array_push(suspects, describe_site(summary, listed)))
            return -1;
        array_last(suspects)->weight = weight;
    }
    int result = assign_mistakes(summary, suspects, inquiry, &graphs) ?: add_up_weights(suspects);
    map_clear(&graphs);
    array_sort(suspects, compare_suspects);
    return result;
}

int suspects_report(const struct summary *summary, const struct inquiry *inquiry,
                    finding_list *findings)
{
    suspect_list suspects = {0};
    int result =
        gather(summary, inquiry, &suspects) ?: report_each(summary, &suspects, inquiry, findings);

    array_free(&suspects);
    return result;
}

static bool starts_line(const struct mistake *mistake, size_t index)
{
    return !index || mistake->suspects[index].line != mistake->suspects[index - 1].line;
}

struct finding *mistake_add_finding(const struct summary *summary, const struct mistake *mistake,
                                    finding_list *findings, enum finding_kind kind,
                                    const char *verb, const char *rest)
{
    const struct site *site = mistake->suspects->listed->site;
    char others[48] = "";
    size_t lines = 0;

    for (size_t i = 1; i < mistake->count_in_book; i++)
        lines += starts_line(mistake, i);
    if (lines)
        snprintf(others, sizeof(others), " and %zu more line%s", lines, plural(lines));
    struct finding *finding =
        finding_add(findings, kind, "%s%s %s%s %s", site_line(summary, site).text, others, verb,
                    lines ? "" : "s", rest);
    if (!finding)
        return NULL;
    finding->book = site->book;
    finding->process = site->book->process;
    finding->weight = (uint64_t)fmin(mistake->suspects->book_weight, 1e18);
    return finding;
}

int mistake_add_lines(const struct summary *summary, const struct mistake *mistake,
                      const char *unit, struct finding *finding)
{
    const struct suspect *suspects = mistake->suspects;
    char text[MAX_LISTED_LINES * (sizeof(struct place_text) + 64)];
    size_t length = 0, lines = 0;

    for (size_t i = 0; i < mistake->count_in_book; i++)
        if (starts_line(mistake, i) && lines++ < MAX_LISTED_LINES)
            length +=
                (size_t)snprintf(text + length, sizeof(text) - length, "%s%s at %s",
                                 length ? ", " : "", label_amount(suspects[i].line_weight).text,
                                 site_line(summary, suspects[i].listed->site).text);
    if (lines < 2)
        return 0;
    return finding_add_evidence(finding, "By line%s: %s%s.", unit, text,
                                lines > MAX_LISTED_LINES ? ", and others" : "");
}

struct label label_amount(double bytes)
{
    struct label label;

    if (bytes >= 10 || bytes == floor(bytes))
        return label_bytes((uint64_t)fmin(round(bytes), 1e18));
    snprintf(label.text, sizeof(label.text), "%.2g B", bytes);
    return label;
}
