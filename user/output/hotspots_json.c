#include "hotspots/listing.h"
#include "output/view_hotspots.h"

#include <inttypes.h>

static void add_figures(struct json *json, cJSON *object, const struct hotspots *map,
                        const struct hot_figures *figures)
{
    static const char *const keys[HOT_FIGURE_COUNT] = {"allocations", "bytes",        "live_bytes",
                                                       "launches",    "copied_bytes", "api_ns"};

    for (unsigned i = 0; i < HOT_FIGURE_COUNT; i++)
        json_add_integer_if(json, object, keys[i], hotspots_know(map, i), figures->of[i]);
}

static void write_figures(struct json *json, const char *key, const struct hotspots *map,
                          const struct hot_figures *figures)
{
    cJSON *object = cJSON_CreateObject();

    add_figures(json, object, map, figures);
    char *text = cJSON_PrintUnformatted(object);
    if (text)
        fprintf(json->out, ",\n \"%s\": %s", key, text);
    json->failed |= !text;
    cJSON_free(text);
    cJSON_Delete(object);
}

static void add_instruction(struct json *json, cJSON *list, const struct hotspots *map,
                            const struct hot_instruction *instruction)
{
    cJSON *object = json_add(json, list, NULL, cJSON_CreateObject());
    char address[24];

    snprintf(address, sizeof(address), "0x%" PRIx64, instruction->address);
    json_add_text(json, object, "module", instruction->module);
    json_add_text(json, object, "address", address);
    json_add_text(json, object, "text", instruction->text);
    json_add_text(json, object, "callee", instruction->callee);
    add_figures(json, object, map, &instruction->figures);
}

static void add_line(struct json *json, cJSON *list, const struct hotspots *map,
                     const struct hot_line *line, struct listing *listing)
{
    cJSON *object = json_add(json, list, NULL, cJSON_CreateObject());
    size_t length;
    const char *start = listing_seek(listing, line->number, &length);
    char *text = start ? strndup(start, length) : NULL;

    json->failed |= start && !text;
    json_add_integer_if(json, object, "line", line->number, line->number);
    json_add_text(json, object, "function", line->function);
    json_add_text(json, object, "text", text);
    free(text);
    add_figures(json, object, map, &line->figures);
    cJSON *instructions = json_add(json, object, "instructions", cJSON_CreateArray());
    array_for_each (index, &line->instructions)
        add_instruction(json, instructions, map, &map->instructions.items[*index]);
}

static void write_file(struct json *json, const struct hotspots *map, const struct hot_file *file)
{
    static const char *const kinds[] = {[HOT_NATIVE] = "native",
                                        [HOT_PYTHON] = "python",
                                        [HOT_PYTHON_LIBRARY] = "python_library",
                                        [HOT_BINARY] = "binary"};
    cJSON *object = cJSON_CreateObject();
    struct listing listing = {file->text, 1};

    json_add_text(json, object, "path", file->path);
    json_add_text(json, object, "kind", kinds[file->kind]);
    json_add_bool(json, object, "has_text", file->text);
    json_add_text(json, object, "refusal", file->refusal);
    add_figures(json, object, map, &file->figures);
    cJSON *lines = json_add(json, object, "lines", cJSON_CreateArray());
    array_for_each (line, &file->lines)
        add_line(json, lines, map, line, &listing);
    json_write_item(json, object);
}

void hotspots_write_json(struct json *json, const struct hotspots *map,
                         const struct hotspot_options *options)
{
    fprintf(json->out, ",\n \"layer\": \"%s\"", layer_name(map->layer));
    write_figures(json, "total", map, &map->total);
    write_figures(json, "unplaced", map, &map->unplaced);
    json_begin_list(json, "files");
    array_for_each (file, &map->files)
        if (hotspot_options_choose(options, file->path))
            write_file(json, map, file);
    json_end_list(json);
}
