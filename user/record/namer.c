#include "record/namer.h"

#include "base/error.h"
#include "record/call_sites.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Names can wait. The job and the ring cannot. */
#define NAMER_NICENESS 15
/*
 * A training loop soon shows no new frames, and PyTorch's symbols and DWARF take over 100 MB. They
 * are closed after a lull. The lull needed doubles each time, so that reopening stays rare.
 */
#define SHORTEST_LULL_NS (5 * NS_PER_SECOND)
#define LONGEST_LULL_NS (600 * NS_PER_SECOND)

/* Either is NULL if it could not be opened. */
struct module_reader {
    struct symbolizer *symbolizer;
    struct call_sites *calls;
};

/* Of a native frame, or without a module, of a Python file. What it finds owns its strings. */
struct naming {
    struct job job;
    const struct viewpoint *viewpoint;
    char *python_file;
    const struct module *module; /* borrowed */
    uintptr_t forgotten_module;
    bool forgets_all;
    struct frame_record frame;
    bool is_return_address;
    ARRAY(struct symbol_record) symbols;
    struct call_site_record call;
    source_copies copies;
};

static char *copy_or_null(const char *text)
{
    return text ? strdup(text) : NULL;
}

static int keep_place(void *context, const struct source_place *place)
{
    struct naming *naming = context;

    if (array_reserve(&naming->symbols, naming->symbols.count + 1))
        return -1;
    naming->symbols.items[naming->symbols.count++] = (struct symbol_record){
        .frame = naming->frame.id,
        .function = copy_or_null(place->function),
        .file = copy_or_null(place->file),
        .line = place->line,
        .inlined = place->inlined,
        .offset = place->function_start ? naming->frame.address - place->function_start : 0,
    };
    return 0;
}

/* On Linux, each thread has a niceness of its own. Without CAP_SYS_NICE it cannot be taken back. */
static void restore_priority(const struct namer *namer)
{
    if (namer->thread)
        setpriority(PRIO_PROCESS, (id_t)namer->thread, getpriority(PRIO_PROCESS, (id_t)getpid()));
}

static void lower_priority(struct namer *namer)
{
    setpriority(PRIO_PROCESS, 0, NAMER_NICENESS);
    namer->thread = (int)syscall(SYS_gettid);
    if (namer->is_awaited)
        restore_priority(namer);
}

static const struct module_reader *reader_of(struct namer *namer, const struct module *module)
{
    struct module_reader *reader = map_find(&namer->readers, (uintptr_t)module);

    if (!namer->thread)
        lower_priority(namer);
    if (!reader && (reader = map_ensure(&namer->readers, (uintptr_t)module)) &&
        (reader->symbolizer = symbolizer_open(module->fd, module->viewpoint, module->path)))
        reader->calls = call_sites_open(module->fd, reader->symbolizer);
    return reader && reader->symbolizer && !module_was_overwritten(module) ? reader : NULL;
}

/* A frame that cannot be named stays module+offset. */
static void describe_frame(struct namer *namer, struct naming *naming)
{
    const struct module_reader *reader = reader_of(namer, naming->module);
    struct call_site site;

    if (!reader)
        return;
    symbolizer_describe(reader->symbolizer, naming->frame.address - naming->is_return_address,
                        keep_place, naming);
    if (naming->is_return_address && reader->calls &&
        call_sites_find(reader->calls, naming->frame.address, &site))
        naming->call = (struct call_site_record){naming->frame.id, site.size, strdup(site.text),
                                                 copy_or_null(site.callee)};
}

static void close_reader(struct module_reader *reader)
{
    call_sites_close(reader->calls);
    symbolizer_close(reader->symbolizer);
}

static void close_readers(struct namer *namer)
{
    struct module_reader *reader;

    map_for_each (reader, &namer->readers)
        close_reader(reader);
    map_clear(&namer->readers);
}

static void run_naming(struct job *job, void *context)
{
    struct naming *naming = (struct naming *)job;
    struct namer *namer = context;
    struct module_reader *forgotten = map_find(&namer->readers, naming->forgotten_module);

    if (forgotten) {
        close_reader(forgotten);
        map_remove(&namer->readers, naming->forgotten_module);
    }
    if (naming->forgets_all) {
        close_readers(namer);
        malloc_trim(0);
    }
    if (naming->module)
        describe_frame(namer, naming);
    array_for_each (symbol, &naming->symbols)
        sources_copy(&namer->sources, naming->viewpoint, symbol->file, &naming->copies);
    sources_copy(&namer->sources, naming->viewpoint, naming->python_file, &naming->copies);
}

static void naming_free(struct naming *naming)
{
    array_for_each (symbol, &naming->symbols) {
        free((char *)symbol->function);
        free((char *)symbol->file);
    }
    array_for_each (copy, &naming->copies) {
        free(copy->path);
        free(copy->text);
    }
    array_free(&naming->symbols);
    array_free(&naming->copies);
    free((char *)naming->call.text);
    free((char *)naming->call.callee);
    free(naming->python_file);
    module_give_back(naming->module);
    free(naming);
}

int namer_start(struct namer *namer)
{
    namer->readers = MAP_OF(struct module_reader);
    namer->lull = SHORTEST_LULL_NS;
    return worker_start(&namer->worker, run_naming, namer);
}

void namer_free(struct namer *namer)
{
    worker_stop(&namer->worker);
    for (struct job *job; (job = worker_collect(&namer->worker));)
        naming_free((struct naming *)job);
    close_readers(namer);
    sources_kept_free(&namer->sources);
}

static int submit(struct namer *namer, struct naming wanted, const char *python_file)
{
    struct naming *naming = malloc(sizeof(*naming));

    if (!naming)
        return fail_no_memory();
    *naming = wanted;
    if (python_file && !(naming->python_file = strdup(python_file))) {
        free(naming);
        return fail_no_memory();
    }
    module_borrow(naming->module);
    namer->unwritten++;
    worker_submit(&namer->worker, &naming->job);
    return 0;
}

int namer_request(struct namer *namer, const struct module *module,
                  const struct frame_record *frame, bool is_return_address,
                  const struct viewpoint *viewpoint)
{
    return submit(namer,
                  (struct naming){.viewpoint = viewpoint,
                                  .module = module,
                                  .frame = *frame,
                                  .is_return_address = is_return_address},
                  NULL);
}

int namer_forget(struct namer *namer, const struct module *module)
{
    return submit(namer, (struct naming){.forgotten_module = (uintptr_t)module}, NULL);
}

int namer_request_source(struct namer *namer, const struct live_process *process, uint64_t time,
                         const char *path)
{
    if (!namer->sources.wanted || !path)
        return 0;
    const struct viewpoint *viewpoint = sources_viewpoint(&namer->sources, process, time);
    return submit(namer, (struct naming){.viewpoint = viewpoint}, path);
}

static int write_naming(const struct naming *naming, struct journal *journal)
{
    struct record call = {RECORD_CALL_SITE, .call_site = naming->call};

    array_for_each (symbol, &naming->symbols)
        if (journal_write(journal, NULL, 0, &(struct record){RECORD_SYMBOL, .symbol = *symbol}))
            return -1;
    array_for_each (copy, &naming->copies)
        if (source_copy_write(copy, journal))
            return -1;
    return naming->call.text ? journal_write(journal, NULL, 0, &call) : 0;
}

static int write_finished(struct namer *namer, struct journal *journal)
{
    int status = 0;

    for (struct job *job; !status && (job = worker_collect(&namer->worker));) {
        struct naming *naming = (struct naming *)job;

        namer->unwritten--;
        if (naming->module)
            namer->named_at = monotonic_ns();
        status = write_naming(naming, journal);
        naming_free(naming);
    }
    return status;
}

int namer_write(struct namer *namer, struct journal *journal)
{
    if (write_finished(namer, journal))
        return -1;
    if (namer->unwritten || !namer->named_at || monotonic_ns() - namer->named_at < namer->lull)
        return 0;
    namer->named_at = 0;
    namer->lull = MIN(2 * namer->lull, LONGEST_LULL_NS);
    return submit(namer, (struct naming){.forgets_all = true}, NULL);
}

int namer_finish(struct namer *namer, struct journal *journal)
{
    /* The report waits for it now, and on a busy host it would get next to no time. */
    namer->is_awaited = true;
    restore_priority(namer);
    worker_stop(&namer->worker);
    return write_finished(namer, journal) ?: sources_write_refusals(&namer->sources, journal);
}
