/*
 * The job's threads and commands. Each command gets one line in reply, as in tests/workloads/job.
 *
 *   start PAUSE_US DARING   runs each trick over and over, on a thread of its own
 *   wait COUNT              adds threads that wait in a call which the kernel would not restart
 *   stop                    gives what the threads computed, however long they ran
 *   tick-before NS          gives the size of the last tick by that time of CLOCK_MONOTONIC
 *   cancel                  gives 1 if a thread that is cancelled inside the HAL is unwound
 *   restart-counts
 *   exit STATUS
 */
#include "busy.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <iostream>
#include <pthread.h>
#include <set>
#include <sstream>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace
{

constexpr int TICK_DEVICE = 2;
constexpr size_t TICK_UNIT = 32;

struct Performer {
    const Trick *trick;
    pthread_t thread;
    char *stacks; /* its own, and then the higher one */
    std::set<uint64_t> results;
};

Performer performers[std::size(tricks)];
std::vector<std::thread> others;
std::vector<uint64_t> tick_times;
std::atomic<bool> stopping;
std::atomic<unsigned> interruptions;
unsigned pause_us;
Daring daring;
int stop_fd;

void *perform(void *argument)
{
    Performer *self = static_cast<Performer *>(argument);

    do {
        self->results.insert(self->trick->run(daring, self->stacks + STACK_SIZE));
        usleep(pause_us);
    } while (!stopping);
    return nullptr;
}

/* Each block is larger than the last, so the peak of the device tells which was seen last. */
void tick()
{
    CHECK(aclrtSetDevice(TICK_DEVICE));
    while (!stopping) {
        void *block;
        timespec now;

        CHECK(aclrtMallocAlign32(&block, TICK_UNIT * (tick_times.size() + 1),
                                 ACL_MEM_MALLOC_NORMAL_ONLY));
        CHECK(aclrtFree(block));
        clock_gettime(CLOCK_MONOTONIC, &now);
        tick_times.push_back(static_cast<uint64_t>(now.tv_sec * 1000000000L + now.tv_nsec));
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
}

void wait_for_stop()
{
    int poller = epoll_create1(0);
    epoll_event event = {EPOLLIN};

    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, stop_fd, &event));
    while (epoll_wait(poller, &event, 1, -1) < 0)
        interruptions++;
    close(poller);
}

void start()
{
    for (Performer &performer : performers) {
        pthread_attr_t attributes;

        performer.trick = &tricks[&performer - performers];
        performer.stacks = static_cast<char *>(mmap(nullptr, 2 * STACK_SIZE, PROT_READ | PROT_WRITE,
                                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        CHECK(performer.stacks == MAP_FAILED || pthread_attr_init(&attributes) ||
              pthread_attr_setstack(&attributes, performer.stacks, STACK_SIZE) ||
              pthread_create(&performer.thread, &attributes, perform, &performer));
    }
    others.emplace_back(tick);
}

std::string stop()
{
    std::ostringstream text;

    stopping = true;
    CHECK(eventfd_write(stop_fd, 1));
    for (std::thread &thread : others)
        thread.join();
    text << "{\"interruptions\": " << interruptions;
    for (Performer &performer : performers) {
        if (!performer.trick)
            continue;
        CHECK(pthread_join(performer.thread, nullptr));
        text << ", \"" << performer.trick->name << "\": \"";
        for (uint64_t result : performer.results)
            text << result << ' ';
        text << '"';
    }
    return text.str() + "}";
}

std::string obey(const std::string &line)
{
    std::istringstream words(line);
    std::string command;
    uint64_t first = 0, second = 0;

    words >> command >> first >> second;
    if (command == "stop")
        return stop();
    if (command == "cancel")
        return std::to_string(cancel_in_call());
    if (command == "tick-before") {
        auto later = std::upper_bound(tick_times.begin(), tick_times.end(), first);
        return std::to_string(TICK_UNIT * static_cast<size_t>(later - tick_times.begin()));
    }
    if (command == "start") {
        pause_us = static_cast<unsigned>(first);
        daring = static_cast<Daring>(second);
        start();
    } else if (command == "wait") {
        while (first--)
            others.emplace_back(wait_for_stop);
    } else if (command == "exit") {
        _exit(static_cast<int>(first));
    } else {
        CHECK(command != "restart-counts");
        standin_restart_counts();
    }
    return "0";
}

void reply(const std::string &result)
{
    printf("{\"pid\": %d, \"result\": %s, \"books\": ", getpid(), result.c_str());
    standin_print_books(stdout);
    puts("}");
    fflush(stdout);
}

} // namespace

int busy_serve()
{
    stop_fd = eventfd(0, 0);
    reply("0");
    for (std::string line; std::getline(std::cin, line);)
        reply(obey(line));
    _exit(EXIT_SUCCESS); /* threads may still run */
}

int main()
{
    return busy_serve();
}
