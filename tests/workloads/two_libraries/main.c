/* For each line of two sizes, leaks the first in one library and the second in the other. */
#include <stdio.h>
#include <stdlib.h>

void leak_in_first(size_t size);
void leak_in_second(size_t size);

int main(void)
{
    char line[64], *rest;

    while (puts("ready") > 0 && !fflush(stdout) && fgets(line, sizeof(line), stdin)) {
        size_t size = strtoul(line, &rest, 10);

        if (!size)
            break;
        leak_in_first(size);
        leak_in_second(strtoul(rest, NULL, 10));
    }
    return 0;
}
