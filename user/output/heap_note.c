#include "output/heap_note.h"

#include "capture/facts.h"

void note_heap_scope(struct sheet *sheet)
{
    const struct summary *summary = sheet->request->summary;
    const char *least = dictionary_fact(&summary->dictionary, 0, FACT_HOST_HEAP);
    uint64_t size;

    if (!filter_has_layer(&summary->options.filter, LAYER_HEAP))
        return;
    if (!least && !dictionary_fact(&summary->dictionary, 0, FACT_ORIGIN))
        sheet_note(sheet, "The host heap was not traced; --host-heap adds it.");
    else if (least && !parse_integer(least, UINT64_MAX, &size) && size)
        sheet_note(sheet, "Heap blocks under %s were not traced.", label_bytes(size).text);
}
