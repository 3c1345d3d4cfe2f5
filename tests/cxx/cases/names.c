// Text beside floats in a duplicated struct, handled by C's string functions.
#include <string.h>
#include "check.h"

void __enzyme_autodiff(void *, ...);

typedef struct {
    char name[12];
    double mass, price;
} Part;

static double cost(Part *p) {
    Part scaled;
    strncpy(scaled.name, p->name, sizeof scaled.name);
    scaled.mass = p->mass * (strchr(p->name, 'k') ? 1000 : 1);
    strcpy(p->name, "g of ");
    strcat(p->name, strstr(scaled.name, "tin"));
    return scaled.mass * p->price * strlen(p->name);
}

int main(void) {
    Part p = {"kg tin", 2, 3}, gradient = {0};
    __enzyme_autodiff((void *)cost, &p, &gradient);
    check_close("mass", gradient.mass, 8000 * 3, 0);
    check_close("price", gradient.price, 8000 * 2, 0);
    check_close("name", strcmp(p.name, "g of tin"), 0, 0);
}
