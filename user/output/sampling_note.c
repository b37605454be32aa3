#include "output/sampling_note.h"

void note_estimates(struct sheet *sheet, uint64_t sample_bytes)
{
    if (sheet->request->notation == AS_JSON)
        fprintf(sheet->request->out, ",\n \"estimated\": %s", sample_bytes ? "true" : "false");
    if (sample_bytes)
        sheet_note(sheet,
                   "Stacks were sampled below %s: the memory of a site, line or library is an "
                   "estimate. That of a book is exact.",
                   label_bytes(sample_bytes).text);
}

void note_sampled_blocks(struct sheet *sheet)
{
    uint64_t sample_bytes = sheet->request->summary->sample_bytes;

    if (sample_bytes)
        sheet_note(sheet,
                   "Stacks were sampled below %s. Unless it is called an estimate, a figure for a "
                   "site, library or owner counts only the blocks whose stacks were taken.",
                   label_bytes(sample_bytes).text);
}
