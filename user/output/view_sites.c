/* The sites that hold most, with their stacks. */
#include "output/site_groups.h"
#include "output/stack_text.h"
#include "output/terminal_views.h"

static void describe_amount(char *amount, size_t size, const struct site_group *group)
{
    /* Several sites' blocks may come from different steps. */
    bool may_be_more = group->holders > 1 &&
                       group->live_steps < steps_count(&group->largest->book->process->steps);
    char steps[64] = "";

    if (group->live_bytes < group->held_bytes)
        snprintf(steps, sizeof(steps), ", %sfreed after the last step",
                 group->live_bytes ? "some " : "");
    else if (group->live_steps && !site_has_drawn_blocks(group->largest))
        snprintf(steps, sizeof(steps), " from %s%s step%s", label_count(group->live_steps).text,
                 may_be_more ? "+" : "", plural(group->live_steps + may_be_more));
    if (group->held_bytes)
        snprintf(amount, size, "%s in %s block%s%s", label_bytes(group->held_bytes).text,
                 label_count(group->held_blocks).text, plural(group->held_blocks), steps);
    else
        snprintf(amount, size, "%s at the peak, %s allocation%s in all",
                 label_bytes(group->bytes_at_peak).text, label_count(group->allocations).text,
                 plural(group->allocations));
}

static void write_figures(struct screen *screen, const struct summary *summary, size_t number,
                          const struct site_group *group)
{
    const struct book *book = group->largest->book;
    size_t stacks = group->held_bytes ? group->holders : group->stacks;
    const char *owner = stacks > 1 ? NULL : site_owner(group->largest);
    char amount[160], extra[64] = "";

    describe_amount(amount, sizeof(amount), group);
    if (owner)
        snprintf(extra, sizeof(extra), ", %s", owner);
    else if (stacks > 1)
        snprintf(extra, sizeof(extra), ", %s stacks", label_count(stacks).text);
    screen_wrapped(screen, STYLE_PLAIN, "%3zu. %s%s  (pid %s, %s, %s%s)  %s", number,
                   site_is_estimated(group->largest) ? "about " : "", amount,
                   label_pid(book->process).text, label_device(book->device).text,
                   layer_name(book->layer), extra,
                   verdict_name(summary_listed(summary, group->largest)->judgement.verdict));
}

/* The findings above have shown its stack. */
static bool has_finding(const struct summary *summary, const struct site *site, size_t shown)
{
    for (size_t i = 0; i < MIN(shown, summary->findings.count); i++) {
        const struct finding *finding = &summary->findings.items[i];

        if (!finding->suppressed && finding->sites.count &&
            finding->sites.items[0]->stack == site->stack)
            return true;
    }
    return false;
}

static void write_groups(struct screen *screen, const struct summary *summary,
                         const struct site_groups *groups, unsigned top_sites, bool full_stacks)
{
    bool any_held = groups->list.count && groups->list.items[0].held_bytes;
    size_t holders = 0;

    /* They are sorted by held bytes and then by bytes at the peak, so holders come first. */
    array_for_each (group, &groups->list)
        holders += (any_held ? group->held_bytes : group->bytes_at_peak) > 0;
    if (!holders)
        return;
    screen_section(screen,
                   any_held ? "Sites that hold the most memory"
                   : summary->sample_bytes
                       ? "No sampled block is still live. Sites that held most at the peak"
                       : "Nothing recorded is still live. Sites that held most at the peak");
    for (size_t i = 0; i < MIN(holders, top_sites); i++) {
        const struct site *site = groups->list.items[i].largest;

        write_figures(screen, summary, i + 1, &groups->list.items[i]);
        if (has_finding(summary, site, top_sites))
            screen_line(screen, STYLE_CODE, "     %s", headline_of(screen, summary, site).text);
        else
            write_site_stack(screen, summary, site, full_stacks);
    }
    if (holders > top_sites)
        screen_line(screen, STYLE_DIM, "  ... and %s smaller site%s: --json lists them all",
                    label_count(holders - top_sites).text, plural(holders - top_sites));
}

void view_sites(struct screen *screen, const struct summary *summary, unsigned top_sites,
                bool full_stacks)
{
    struct site_groups groups;

    if (site_groups_of(&groups, summary))
        screen->failed = true;
    else
        write_groups(screen, summary, &groups, top_sites, full_stacks);
    array_free(&groups.list);
}
