#include "sample_export.h"

#include "output/export.h"
#include "scratch_folder.h"

char *exported(const struct sample *sample, const char *format_name, uint32_t c_depth,
               const char *path)
{
    const struct export_format *format = export_format_by_name(format_name);
    struct export_written written = {0};
    struct folder scratch;
    size_t listed = 0;

    scratch_open(&scratch);
    assert_false(export_exists(format, &scratch, SAMPLE_STAMP));
    struct export_request request = {sample->summary, &scratch, SAMPLE_STAMP, c_depth};
    assert_int_equal(export_write(format, &request, &written), 0);
    assert_true(export_exists(format, &scratch, SAMPLE_STAMP));
    array_for_each (written_path, &written.paths)
        listed += !strcmp(written_path->text, path);
    assert_int_equal(listed, 1);
    char *text = scratch_read(&scratch, path);
    array_free(&written.paths);
    scratch_remove(&scratch);
    return text;
}

void push_one_of_each(struct sample *sample)
{
    sample_process(sample, 41, -1, HOSTILE);
    sample_push(sample, (struct record){RECORD_RUNTIME_INIT}); /* at 2 microseconds */
    sample_range_start(sample, "step start");
    sample_alloc(sample, 2, 0x1000, 64, 0);
    sample_alloc(sample, DEVICE_HOST, 0x2000, 32, 0);
    sample_push(sample,
                (struct record){RECORD_ALLOC, .memory = {LAYER_TORCH_CPU, DEVICE_HOST, 0x1000, 8}});
    sample_push(sample, (struct record){RECORD_LAUNCH, .launch = {0xa, 0xb, 8, "Add"}});
    sample_push(sample, (struct record){RECORD_MARK, .mark = {HOSTILE}});
    sample_free(sample, 0x1000);
    sample_free_failed(sample, 0x1000); /* at 10 */
    sample_push(sample, (struct record){RECORD_ALLOC_FAILED,
                                        .memory = {.device = 2, .size = 99, .status = 6}});
    sample_free(sample, 0x1000);
    sample_free(sample, 0x9000);
    sample_range_end(sample);
    sample_range_end(sample);
    sample_push(sample, (struct record){RECORD_RUNTIME_FINALIZE});
    sample_push(sample, (struct record){RECORD_LOSS, .loss = {5, 1000}});
    sample_push(sample, (struct record){RECORD_GAP, .gap = {41, sample_module(sample, HOSTILE)}});
    sample_push(sample, (struct record){RECORD_PROCESS_END}); /* at 19 */
    sample_summary(sample, NULL);
}

void push_every_layer(struct sample *sample)
{
    static const char *const names[] = {"a,size:\"1", "Linear", "[2,3,]"};
    struct operator_record op = {OPERATOR_ATB, 2, 16, 8};

    for (uint32_t i = 0; i < COUNT_OF(names); i++)
        sample_push(sample, (struct record){RECORD_NAME, .name = {i + 1, names[i]}});
    sample_process(sample, 41, -1, "job");
    sample_call(sample, RECORD_ALLOC, /* at 5 microseconds */
                (struct memory_record){LAYER_HAL, 0, 7, 64, .owner_module = 3, .form = FORM_HANDLE,
                                       .api = 1, .requested = 60});
    sample_virtual(sample, VIRTUAL_MAP, 16, 64, 7);
    sample_pool_call(sample, RECORD_ALLOC, LAYER_PTA, 16, 8, TOTALS(40, 100));
    sample_push(sample, (struct record){RECORD_OPERATOR_START, .op = op});
    sample_push(sample, (struct record){RECORD_ACCESS,
                                        .access = {ACCESS_READ, false, 16, 8, 2, .shape = 3}});
    sample_push(sample,
                (struct record){RECORD_ACCESS, .access = {.inferred = true, .address = 17}});
    sample_push(sample,
                (struct record){RECORD_ACCESS, .access = {.inferred = true, .address = 0xbad}});
    sample_push(sample, (struct record){RECORD_OPERATOR_END, .op = op}); /* at 12 */
    sample_push(sample,
                (struct record){RECORD_OOM, .oom = {LAYER_PTA, 0, 500, .failed_at = 12000}});
    sample_push(sample, (struct record){RECORD_DEVICE_MEMORY, .device_memory = {0, 900, 300}});
    sample_pool_call(sample, RECORD_FREE, LAYER_PTA, 16, 0, TOTALS(32, 100));
    sample_release_handle(sample, 7);
    sample_virtual(sample, VIRTUAL_UNMAP, 16, 0, 0); /* at 17 */
    sample_pool_call(sample, RECORD_ALLOC, LAYER_CUSTOM, 16, 8, NO_TOTALS);
    sample_pages(sample, RECORD_ALLOC, 8, 24);
    sample_pages(sample, RECORD_FREE, 16, 100);
    sample_push(sample, (struct record){RECORD_SYSTEM_SAMPLE});
    sample_summary(sample, NULL);
}
