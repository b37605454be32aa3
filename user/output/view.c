#include "output/view.h"

#include "output/view_writers.h"

const struct view views[] = {
    {"overview", "the findings, books, sites and steps", overview_view},
    {"steps", "each step's figures, and the sites that changed", steps_view, true},
    {"holders", "who held memory at the instant of --at, by site and owner", holders_view},
    {"oom", "a post-mortem of each out-of-memory failure", oom_view},
    {"fragmentation", "each pool's segments, gaps, and the blocks that pin them",
     fragmentation_view},
    {"ranks", "the ranks side by side", ranks_view},
    {"virtual", "reserved addresses, physical handles and imported memory", virtual_view},
    {"owners", "memory by owner: weights, gradients, activations, HCCL and so on", owners_view},
    {"step-leaks", "msLeaks's rule: pool blocks that outlive their step", step_leaks_view},
    {"fluctuation", "msLeaks's rule: least against most memory in each step", fluctuation_view},
    {"mark-leaks", "msLeaks's rule: blocks from between two marks, live at a third",
     mark_leaks_view},
    {"inefficient", "blocks allocated early, freed late or left idle", inefficient_view},
    {"details", "start, end, least and most of the system, processes and books", details_view},
    {"libraries", "allocations by calling library", libraries_view},
    {"ranges", "those figures between markers", ranges_view},
    {"persistent", "the blocks that were not freed", persistent_view},
    {"leaks", "the blocks that nothing points to", leaks_view},
    {"stack", "the frames of one site or block", stack_view},
    {"maps", "each process's memory map", maps_view},
    {"api", "the time of the runtime's calls, and whether the job is host-bound", api_view},
    {0},
};

const struct view *view_by_name(const char *name)
{
    for (const struct view *view = views; view->name; view++)
        if (!strcmp(view->name, name))
            return view;
    return NULL;
}
