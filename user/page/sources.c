/* The source files that --source kept, for the lines under a stack and for the hot spots. */
#include "analysis/places.h"
#include "capture/source_texts.h"
#include "page/page.h"

struct source_writer {
    struct page *page;
    struct map seen; /* by the path's text */
    size_t room, left_out;
};

static int write_source(struct source_writer *writer, uint32_t path)
{
    struct page *page = writer->page;
    bool *is_seen = map_ensure(&writer->seen, path);
    const char *refusal;

    if (!is_seen || *is_seen)
        return is_seen ? 0 : -1;
    *is_seen = true;
    const char *text = source_texts_find(&page->summary->dictionary.sources,
                                         page->stacks.texts.items[path - 1], &refusal);
    size_t size = text ? strlen(text) : 0;
    writer->left_out += size > writer->room;
    if (!text || size > writer->room)
        return 0;
    writer->room -= size;
    cJSON *item = cJSON_CreateObject();
    json_add_integer(page->json, item, "path", path);
    json_add_text(page->json, item, "text", text);
    json_write_item(page->json, item);
    return 0;
}

int page_write_sources(struct page *page)
{
    static const enum place_role best_first[] = {PLACE_PYTHON_USER, PLACE_NATIVE,
                                                 PLACE_PYTHON_LIBRARY, PLACE_PLUMBING};
    struct source_writer writer = {page, MAP_OF(bool), page->limits->source_bytes};
    int status = 0;

    json_begin_list(page->json, "sources");
    for (size_t i = 0; i < COUNT_OF(best_first); i++)
        array_for_each (place, &page->stacks.places)
            if (!status && place->file && place->role == best_first[i])
                status = write_source(&writer, place->file);
    json_end_list(page->json);
    fprintf(page->json->out, ",\"sourcesLeftOut\":%zu", writer.left_out);
    map_clear(&writer.seen);
    return status;
}
