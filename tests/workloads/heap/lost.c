/* Exits with blocks that are lost, indirectly lost, and reachable in each way. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

struct node {
    struct node *next;
};

static struct node *volatile global;
static char *volatile interior;
static __thread void *volatile thread_local;
static pthread_barrier_t started;

static struct node *list_of(int length, size_t size)
{
    struct node *head = NULL;

    while (length--) {
        struct node *node = calloc(1, size);
        node->next = head;
        head = node;
    }
    return head;
}

static APART void wipe_stack(void)
{
    char below[16384];

    explicit_bzero(below, sizeof(below));
}

static APART void keep_some(void)
{
    pthread_key_t key;

    global = list_of(5, 100);
    interior = calloc(1, 110);
    interior += 50;
    thread_local = calloc(1, 120);
    if (pthread_key_create(&key, NULL) || pthread_setspecific(key, calloc(1, 130)))
        abort();
}

static APART void lose_some(void)
{
    for (int i = 0; i < 7; i++)
        list_of(1, 200);
    list_of(4, 210);
    list_of(1, 1 << 20);

    struct node *ring = list_of(2, 220), *own = list_of(1, 230);
    ring->next->next = ring;
    own->next = own;

    /* The last pointer to it stays in a block that has been freed. */
    void *volatile *holder = calloc(1, 64);
    holder[4] = calloc(1, 240);
    free((void *)holder);

    /* In glibc, the header of the free space above starts inside it. */
    list_of(1, 2008);
}

static void *hold_on_stack(void *unused)
{
    void *volatile block = calloc(1, 140);

    thread_local = calloc(1, 150);
    pthread_barrier_wait(&started);
    pause();
    free(block);
    return unused;
}

/* At its exit, glibc passes what this leaves in the thread's cache to free once more. */
static void *come_and_go(void *unused)
{
    free(calloc(1, 40));
    return unused;
}

int main(void)
{
    pthread_t thread;

    pthread_barrier_init(&started, NULL, 2);
    if (pthread_create(&thread, NULL, hold_on_stack, NULL))
        abort();
    pthread_barrier_wait(&started);
    if (pthread_create(&thread, NULL, come_and_go, NULL) || pthread_join(thread, NULL))
        abort();
    keep_some();
    lose_some();
    wipe_stack();
    return 0;
}
