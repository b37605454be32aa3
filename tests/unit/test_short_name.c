#include "analysis/short_name.h"
#include "sample_capture.h"

static void function_names_are_shortened(void **state)
{
    static const char *const cases[][2] = {
        {"keep", "keep"},
        {"void a::b<std::pair<int, int> >(int (*)(long)) const", "a::b"},
        {"a::(anonymous namespace)::b(int) [clone .cold]", "a::b"},
        {"f(int) const::{lambda(int)#1}::operator()(int) const", "f::{lambda#1}::operator()"},
        {"operator new(unsigned long)", "operator new"},
        {"S& operator<< <char>(S&, char)", "operator<<"},
        {"T const& pick<T>(T const&)", "pick"},
        {"<unclosed", "<unclosed"},
        {"a_name_that_is_far_longer_than_the_room", "a_name_that_is_far_longer_than_"},
    };
    char name[32];

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        shorten_function_name(cases[i][0], name, sizeof(name));
        assert_string_equal(name, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(function_names_are_shortened),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
