#include "output/compare_outputs.h"
#include "output/sampling_note.h"
#include "output/sheet.h"

#define DEFAULT_ROWS 15

static void write_books(struct sheet *sheet, const struct comparison *runs)
{
    static const struct column columns[] = {
        {"rank", "RANK", COLUMN_ID},
        {"layer", "LAYER"},
        {"device", "DEVICE", COLUMN_DEVICE},
        {"base_pid", NULL, COLUMN_ID},
        {"new_pid", NULL, COLUMN_ID},
        {"base_peak_bytes", "BASE PEAK", COLUMN_BYTES},
        {"new_peak_bytes", "NEW PEAK", COLUMN_BYTES},
        {"peak_change", "CHANGE", COLUMN_BYTE_CHANGE},
        {"base_live_bytes", "BASE LIVE", COLUMN_BYTES},
        {"new_live_bytes", "NEW LIVE", COLUMN_BYTES},
        {"live_change", "CHANGE", COLUMN_BYTE_CHANGE},
        {"base_host", "BASE HOST"},
        {"new_host", "NEW HOST"},
    };
    bool has_hosts = false;

    array_for_each (pair, &runs->books)
        has_hosts |= (pair->base && pair->base->host) || (pair->new && pair->new->host);
    sheet_table(sheet, "books", "Books", columns, COUNT_OF(columns) - (has_hosts ? 0 : 2));
    array_for_each (pair, &runs->books) {
        const struct run_book *base = pair->base, *new = pair->new, *either = new ?: base;

        if (!either)
            continue;
        sheet_row(sheet,
                  (struct cell[]){CELL_IF(either->rank >= 0, (uint64_t)either->rank),
                                  CELL_TEXT(layer_name(either->layer)), CELL_SIGNED(either->device),
                                  CELL_IF(base, base->pid), CELL_IF(new, new->pid),
                                  CELL_IF(base, base->peak_bytes), CELL_IF(new, new->peak_bytes),
                                  CELL_IF(base && new, new->peak_bytes - base->peak_bytes),
                                  CELL_IF(base, base->live_bytes), CELL_IF(new, new->live_bytes),
                                  CELL_IF(base && new, new->live_bytes - base->live_bytes),
                                  CELL_TEXT(base ? base->host : NULL),
                                  CELL_TEXT(new ? new->host : NULL)});
    }
}

static const char *how_matched(const struct site_pair *pair)
{
    if (!pair->base || !pair->new)
        return pair->new ? "new" : "gone";
    return pair->base->id == pair->new->id ? "same" : "moved";
}

/* Text has only those that changed. */
static void write_sites(struct sheet *sheet, const struct comparison *runs)
{
    static const struct column columns[] = {
        {"id", NULL, COLUMN_SITE},
        {"base_id", NULL, COLUMN_SITE},
        {"rank", "RANK", COLUMN_ID},
        {"layer", "LAYER"},
        {"device", "DEVICE", COLUMN_DEVICE},
        {"base_allocations", NULL, COLUMN_COUNT},
        {"new_allocations", NULL, COLUMN_COUNT},
        {"base_live_bytes", NULL, COLUMN_BYTES},
        {"new_live_bytes", NULL, COLUMN_BYTES},
        {"live_change", "LIVE", COLUMN_BYTE_CHANGE},
        {"base_bytes_at_peak", NULL, COLUMN_BYTES},
        {"new_bytes_at_peak", NULL, COLUMN_BYTES},
        {"peak_change", "AT PEAK", COLUMN_BYTE_CHANGE},
        {"match", "MATCH"},
        {"line", "LINE"},
    };

    sheet_table(sheet, "sites", "Sites that changed", columns, COUNT_OF(columns));
    sheet_limit_rows(sheet, DEFAULT_ROWS);
    array_for_each (pair, &runs->sites) {
        const struct run_site *base = pair->base, *new = pair->new;

        if (sheet->request->notation == AS_TEXT && !pair->live_change && !pair->peak_change)
            break;
        sheet_row(sheet,
                  (struct cell[]){
                      CELL_IF(new, new->id), CELL_IF(base, base->id),
                      CELL_IF(pair->book->rank >= 0, (uint64_t)pair->book->rank),
                      CELL_TEXT(layer_name(pair->book->layer)), CELL_SIGNED(pair->book->device),
                      CELL_IF(base, base->allocations), CELL_IF(new, new->allocations),
                      CELL_IF(base, base->live_bytes), CELL_IF(new, new->live_bytes),
                      CELL_SIGNED(pair->live_change), CELL_IF(base, base->bytes_at_peak),
                      CELL_IF(new, new->bytes_at_peak), CELL_SIGNED(pair->peak_change),
                      CELL_TEXT(how_matched(pair)), CELL_TEXT((new ?: base)->line.text)});
    }
}

static void write_launches(struct sheet *sheet, const struct compared *compared)
{
    static const struct column columns[] = {
        {"row", "ROW", COLUMN_ID},
        {"device", "DEVICE", COLUMN_DEVICE},
        {"kind", NULL},
        {"base_bytes", "BASE", COLUMN_BYTE_CHANGE},
        {"new_bytes", "NEW", COLUMN_BYTE_CHANGE},
        {"change", "CHANGE", COLUMN_BYTE_CHANGE},
        {"name", "NAME"},
    };
    const struct launch_comparison *launches = compared->launches;
    uint64_t row = 0;

    sheet_table(sheet, "launches", "Launches that differ, in order", columns, COUNT_OF(columns));
    sheet_limit_rows(sheet, DEFAULT_ROWS);
    array_for_each (pair, &launches->pairs) {
        const struct anchor *base = pair->base, *new = pair->new, *either = new ?: base;

        row++;
        bool is_same = base && new && base->bytes == new->bytes;
        if (!either || (is_same && sheet->request->notation == AS_TEXT))
            continue;
        sheet_row(sheet,
                  (struct cell[]){CELL(row), CELL_SIGNED(either->device),
                                  CELL_TEXT(either->is_kernel ? "kernel" : "op"),
                                  CELL_IF(base, (uint64_t)base->bytes),
                                  CELL_IF(new, (uint64_t) new->bytes),
                                  CELL_SIGNED(anchor_pair_change(pair)), CELL_TEXT(either->name)});
    }
    sheet_note(sheet,
               compared->options->vendor_rule
                   ? "Each figure is the size in the next row of layer %s, by msLeaks's rule."
                   : "Each figure is the change in the live bytes of layer %s.",
               layer_name(launches->layer));
}

static void write_gates(struct sheet *sheet, const struct compared *compared)
{
    static const struct column columns[] = {{"name"}, {"result"}, {"reason"}};

    sheet_table(sheet, "gates", NULL, columns, COUNT_OF(columns));
    if (compared->options->max_growth.text)
        sheet_row(sheet, (struct cell[]){CELL_TEXT("max-growth"),
                                         CELL_TEXT(gate_result_name(compared->runs->gate)),
                                         CELL_TEXT(compared->runs->gate_why)});
}

int compare_view(const struct view_request *request, const struct compared *compared)
{
    struct sheet sheet;

    sheet_begin(&sheet, request, "compare");
    note_estimates(&sheet,
                   MAX(compared->runs->base.sample_bytes, compared->runs->new.sample_bytes));
    if (!compared->runs->base.complete)
        sheet_note(&sheet, "The base is incomplete, so its figures may be wrong.");
    if (!compared->runs->new.complete)
        sheet_note(&sheet, "The new run is incomplete, so its figures may be wrong.");
    if (!compared->runs->books.count)
        sheet_note(&sheet, "Neither run has an allocation, or none matches the filters.");
    write_books(&sheet, compared->runs);
    if (compared->launches)
        write_launches(&sheet, compared);
    else
        write_sites(&sheet, compared->runs);
    if (request->notation == AS_JSON)
        write_gates(&sheet, compared);
    return sheet_end(&sheet);
}
