#include "analysis/details.h"
#include "capture/facts.h"
#include "output/heap_note.h"
#include "output/view_writers.h"

static const struct column columns[] = {
    {"scope", "SCOPE"},
    {"pid", "PID", COLUMN_PROCESS},
    {"layer", "LAYER"},
    {"device", "DEVICE", COLUMN_DEVICE},
    {"measure", "MEASURE"},
    {"current", "CURRENT", COLUMN_BYTES},
    {"start", "START", COLUMN_BYTES},
    {"end", "END", COLUMN_BYTES},
    {"delta", "DELTA", COLUMN_BYTE_CHANGE},
    {"min", "MIN", COLUMN_BYTES},
    {"max", "MAX", COLUMN_BYTES},
    {"library", "LIBRARY"},
};

static void write_detail(struct sheet *sheet, const struct detail *detail)
{
    const struct gauge *gauge = &detail->gauge;
    const struct book *book = detail->book;

    sheet_row(sheet, (struct cell[]){
                         CELL_TEXT(detail_scope_name(detail->scope)),
                         CELL_PROCESS(detail->process),
                         CELL_TEXT(book ? layer_name(book->layer) : NULL),
                         CELL_SIGNED(book ? book->device : DEVICE_UNKNOWN),
                         CELL_TEXT(measure_name(detail->measure)),
                         CELL_IF(detail->has_level_at, detail->level_at),
                         CELL(gauge->start),
                         CELL(gauge->end),
                         CELL_SIGNED((int64_t)(gauge->end - gauge->start)),
                         CELL(gauge->least),
                         CELL(gauge->most),
                         CELL_TEXT(detail->library),
                     });
}

int details_view(const struct view_request *request)
{
    const char *period = dictionary_fact(&request->summary->dictionary, 0, FACT_SAMPLE_PERIOD);
    struct moment at = request->options->holders.at;
    detail_list details = {0};
    struct sheet sheet;
    uint64_t period_ns;

    if (details_of(&details, request->summary, at.kind == MOMENT_TIME ? at.time : UINT64_MAX)) {
        array_free(&details);
        return -1;
    }
    sheet_begin(&sheet, request, "details");
    sheet_table(&sheet, "details", "Levels of memory", columns, COUNT_OF(columns));
    array_for_each (detail, &details)
        write_detail(&sheet, detail);
    array_free(&details);
    if (period && !parse_integer(period, UINT64_MAX, &period_ns))
        sheet_note(&sheet, "The system and processes were sampled every %s; books are exact.",
                   label_duration(period_ns).text);
    note_heap_scope(&sheet);
    return sheet_end(&sheet);
}
