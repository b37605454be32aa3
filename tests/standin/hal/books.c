/* The HAL's own counts of its blocks and handles, against which tests judge the tracer. */
#include "../include/standin.h"
#include "internal.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct book {
    unsigned long long allocations, frees, failed_allocations, failed_frees, unmatched_frees;
    unsigned long long live_bytes, peak_bytes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct book books[HOST + 1];
static unsigned epoch;

void hal_lock(void)
{
    pthread_mutex_lock(&lock);
}

void hal_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void books_count_allocation(struct block *block)
{
    struct book *book = &books[block->device];

    block->epoch = epoch;
    book->allocations++;
    book->live_bytes += block->size;
    if (book->live_bytes > book->peak_bytes)
        book->peak_bytes = book->live_bytes;
}

void books_count_free(const struct block *block)
{
    struct book *book = &books[block->device];

    if (block->epoch != epoch) {
        book->unmatched_frees++;
        return;
    }
    book->frees++;
    book->live_bytes -= block->size;
}

void books_count_failed_allocation(unsigned device)
{
    books[device].failed_allocations++;
}

void books_count_failed_free(const struct block *block)
{
    books[block->device].failed_frees++;
}

static void print_book(FILE *stream, unsigned device)
{
    const struct book *book = &books[device];

    if (device == HOST)
        fputs("{\"device\": \"host\"", stream);
    else
        fprintf(stream, "{\"device\": %u", device);
    fprintf(stream,
            ", \"allocations\": %llu, \"frees\": %llu, \"failed_allocations\": %llu"
            ", \"failed_frees\": %llu, \"unmatched_frees\": %llu, \"live_blocks\": %llu"
            ", \"live_bytes\": %llu, \"peak_bytes\": %llu}",
            book->allocations, book->frees, book->failed_allocations, book->failed_frees,
            book->unmatched_frees, book->allocations - book->frees, book->live_bytes,
            book->peak_bytes);
}

void standin_print_books(FILE *stream)
{
    static const struct book unused;
    const char *separator = "";

    hal_lock();
    fputc('[', stream);
    for (unsigned device = 0; device <= HOST; device++) {
        if (!memcmp(&books[device], &unused, sizeof(unused)))
            continue;
        fputs(separator, stream);
        print_book(stream, device);
        separator = ", ";
    }
    fputc(']', stream);
    hal_unlock();
}

static void restart_and_unlock(void)
{
    memset(books, 0, sizeof(books));
    epoch++;
    hal_unlock();
}

void standin_restart_counts(void)
{
    hal_lock();
    restart_and_unlock();
}

__attribute__((constructor)) static void follow_forks(void)
{
    pthread_atfork(hal_lock, hal_unlock, restart_and_unlock);
}

__attribute__((destructor)) static void print_at_exit(void)
{
    if (!getenv(STANDIN_PRINT_COUNTS))
        return;
    printf("{\"pid\": %d, \"books\": ", getpid());
    standin_print_books(stdout);
    puts("}");
}
