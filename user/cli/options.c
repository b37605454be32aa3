#include "cli/options.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/option_table.h"
#include "cli/options_holders.h"
#include "ledger/step_rule.h"
#include "output/export.h"

#include <getopt.h>

#define DEFAULT_BUFFER_SIZE (UINT64_C(32) << 20)
/* getopt's codes for options without a letter start here. */
#define FIRST_CODE 256
#define FULL_WIDTH_COMMA "\uff0c"

struct getopt_tables {
    char letters[2 * MAX_OPTION_ROWS];
    struct option names[MAX_OPTION_ROWS];
};

static int code_of(size_t index)
{
    return option_row_at(index)->letter ?: FIRST_CODE + (int)index;
}

static void fill_tables(struct getopt_tables *tables, enum command command)
{
    /* "-" hands over other words in place, so that only "--" starts a command. */
    char *letter = stpcpy(tables->letters, "-:");
    struct option *name = tables->names;
    const struct option_row *row;

    for (size_t i = 0; (row = option_row_at(i)); i++) {
        if (!(row->commands & command))
            continue;
        int argument = row->value_is_optional ? optional_argument : required_argument;
        *name++ = (struct option){row->name, row->value ? argument : no_argument, NULL, code_of(i)};
        if (row->letter)
            *letter++ = row->letter;
        if (row->letter && row->value)
            *letter++ = ':';
    }
}

static int read_value(struct options *options, const struct option_row *row, const char *text)
{
    return row->read(options, text)
               ? fail("--%s: '%s' is not valid; expected %s", row->name, text, error_message())
               : 0;
}

/* As msLeaks does, for those who type on a Chinese keyboard. */
static void narrow_commas(char *list)
{
    for (char *wide; (wide = strstr(list, FULL_WIDTH_COMMA));) {
        const char *rest = wide + strlen(FULL_WIDTH_COMMA);

        *wide = ',';
        memmove(wide + 1, rest, strlen(rest) + 1);
    }
}

static int apply(struct options *options, int code, char *value)
{
    size_t index = 0;
    char item[128];

    while (!(option_row_at(index)->commands & options->command) || code_of(index) != code)
        index++;
    const struct option_row *row = option_row_at(index);
    if (row->refusal)
        return fail("--%s cannot be used: %s", row->name, row->refusal);
    if (!row->value) {
        *(bool *)((char *)options + row->switch_offset) = true;
        return 0;
    }
    if (!value)
        return row->read(options, NULL);
    if (!row->is_list)
        return read_value(options, row, value);
    narrow_commas(value);
    for (const char *rest = value; text_next_item(&rest, ",", item, sizeof(item));)
        if (read_value(options, row, item))
            return -1;
    return 0;
}

static int take_word(struct options *options, const char *word)
{
    if (options->command == COMMAND_TOP)
        return fail("unexpected '%s'; top watches running jobs, all of them or those of -p PID",
                    word);
    if (!(options->command & READERS))
        return fail("unexpected '%s'; a program to launch goes after --", word);
    return array_push(&options->inputs, word);
}

/* An option that belongs to one view chooses it, unless another was asked for. */
static int choose_view(struct options *options)
{
    const struct view_options *showing = &options->showing;
    bool has_stack = showing->stack.site || showing->stack.block;

    if (options->view == views && has_stack)
        options->view = view_by_name("stack");
    if (options->view == views && (showing->markers.times.count || showing->markers.marks.count))
        options->view = view_by_name("ranges");
    if (options->view == views && showing->api_grouping)
        options->view = view_by_name("api");
    if (options->view == view_by_name("stack") && !showing->stack.site == !showing->stack.block)
        return fail("--view stack takes one of --site ID and --block N");
    return holders_settle_options(options);
}

static int settle_comparison(struct options *options)
{
    struct compare_options *compare = &options->compare;

    if (options->command != COMMAND_COMPARE)
        return 0;
    if (options->inputs.count != 2)
        return fail("compare takes two inputs, the base first");
    if (options->formats & ~(export_format_bit("csv") | export_format_bit("html")))
        return fail("compare writes only --format csv and html, or none");
    if (!compare->levels)
        compare->levels =
            compare->vendor_rule || options->vendor.compare ? LEVEL_OPERATOR : LEVEL_SITE;
    if (compare->vendor_rule && compare->levels == LEVEL_SITE)
        return fail("--vendor-rule needs --level op or kernel");
    return 0;
}

static int count_ways_in(const struct options *options)
{
    return (options->pids.count > 0) + options->all_npus + (options->launch != NULL) +
           (options->record.container != NULL) + (options->record.cgroup != NULL);
}

static bool steps_need_stacks(const char *step_on)
{
    struct step_rule rule;

    return !step_rule_parse(&rule, step_on) && rule.kind == STEP_RULE_PYTHON;
}

static int check_combination(const struct options *options)
{
    int ways_in = count_ways_in(options);

    if (options->command == COMMAND_TOP && ways_in != 1)
        return fail("give only one of -p PID, --container ID, --cgroup PATH and --all-npus");
    if (options->command == COMMAND_RECORD && options->live.interval_ns && !options->live.metrics)
        return fail("--interval says how often metrics are written; add --metrics FILE");
    if (options->command == COMMAND_RECORD && ways_in != 1)
        return fail("say what to trace, with %s of -p PID, --container ID, --cgroup PATH, "
                    "--all-npus or -- COMMAND",
                    ways_in ? "only one" : "one");
    if (options->command & READERS && !options->inputs.count)
        return fail("give a capture or an output folder, such as " DEFAULT_OUTPUT);
    if (options->command == COMMAND_EXPORT && !options->formats)
        return fail("say what to export, such as --format csv,trace");
    if (options->vendor.analyses && (options->json || options->csv))
        return fail("--analysis adds to the report's text; for JSON or CSV, choose one --view");
    if (!strcmp(options->output, OUTPUT_TO_STDOUT) &&
        (options->command != COMMAND_EXPORT || options->formats != export_format_bit("jsonl")))
        return fail("-o - is for export --format jsonl alone; while recording, use --stream");
    if (options->json && options->csv)
        return fail("give only one of --json and --csv");
    if (options->no_stacks && options->call_stack_given)
        return fail("--call-stack needs stacks; leave out --no-stacks");
    if (options->command == COMMAND_RECORD && !options->python_trace &&
        options->formats & export_formats_with(FORMAT_OF_SAMPLES))
        return fail("--format python-trace needs samples; add --python-trace");
    if (options->no_stacks && options->record.sample_bytes)
        return fail("--sample-stacks needs stacks; leave out --no-stacks");
    if (options->record.sample_bytes && steps_need_stacks(options->step_on))
        return fail("--step-on python: needs every stack; leave out --sample-stacks, or use mstx:, "
                    "symbol: or every:");
    if (options->no_stacks && options->record.sources)
        return fail("--source needs stacks; leave out --no-stacks");
    if (options->no_stacks && options->python_trace)
        return fail("--python-trace needs stacks; leave out --no-stacks");
    return 0;
}

/* getopt takes any unique start of a name, which a later option could make ambiguous. */
static bool is_abbreviated(const char *word, const struct getopt_tables *tables)
{
    if (strncmp(word, "--", 2) != 0)
        return false;
    size_t length = strcspn(word + 2, "=");
    for (const struct option *option = tables->names; option->name; option++)
        if (strlen(option->name) == length && !strncmp(option->name, word + 2, length))
            return false;
    return true;
}

int options_parse(struct options *options, int argc, char **argv)
{
    struct getopt_tables tables = {0};

    *options = (struct options){COMMAND_RECORD, .buffer_size = DEFAULT_BUFFER_SIZE,
                                .output = DEFAULT_OUTPUT, .view = views};
    for (const struct command_row *row = command_rows; argc > 1 && row->name; row++) {
        if (!strcmp(argv[1], row->name)) {
            options->command = row->command;
            optind = 2;
        }
    }
    for (int i = 1; optind == 1 && i < argc && strcmp(argv[i], "--") != 0; i++)
        if (!strcmp(argv[i], "--compare"))
            options->command = COMMAND_COMPARE;
    fill_tables(&tables, options->command);

    for (int code, word = optind;
         (code = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1;
         word = optind) {
        if (code == '?' || is_abbreviated(argv[word], &tables))
            return fail("unknown option '%s'", argv[word]);
        if (code == ':')
            return fail("%s needs a value", argv[word]);
        if (code == 1 ? take_word(options, optarg) : apply(options, code, optarg))
            return -1;
    }
    if (options->command == COMMAND_RECORD && optind < argc)
        options->launch = argv + optind;
    for (; !options->launch && optind < argc; optind++)
        if (take_word(options, argv[optind]))
            return -1;
    options->all_npus |= options->command == COMMAND_TOP && !count_ways_in(options);
    return options->help || options->version ? 0 : choose_view(options) ?: settle_comparison(options) ?: check_combination(options);
}

void options_free(struct options *options)
{
    array_free(&options->pids);
    array_free(&options->inputs);
    filter_free(&options->filter);
    view_options_free(&options->showing);
    diagnosis_options_free(&options->diagnosis);
}
