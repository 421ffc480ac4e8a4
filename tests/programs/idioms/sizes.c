/* A small size that a record usually holds, and sometimes does not. */
#include "common.h"

enum { ROWS = 3000, MOST = 16 };

struct model {
    int topics;
    double *weights;
};

static void normalize(const struct model *model, double *norms)
{
    for (int row = 0; row < ROWS; row++) { /* parallel */
        double sum = 0;
        for (int k = 0; k < model->topics; k++)
            sum += exp(model->weights[row * model->topics + k]);
        norms[row] = sum;
    }
}

static void (*volatile run)(const struct model *, double *) = normalize;

int main(void)
{
    static double norms[ROWS];
    struct model *model = allocate(sizeof *model);
    model->weights = allocate(sizeof(double) * ROWS * MOST);
    for (int i = 0; i < ROWS * MOST; i++)
        model->weights[i] = i % 17 * 0.1;
    for (int round = 0; round < size(3); round++) {
        if (round == 1)
            model->topics = 12;
        if (round == 2)
            memcpy(model, &(int){ size(5) }, sizeof(int));
        run(model, norms);
        show("norms", norms, sizeof norms);
    }
}
