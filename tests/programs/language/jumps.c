/* Switches, gotos, and loops with clauses left out. */
#include <stdio.h>

static int chain(int x)
{
    switch (x) {
    default:
        x = -1;
        break;
    case 0: {
        x = 5;
        break;
    }
    case 1:
    case 3 ... 5:
        if (x == 4)
            break;
        return 9;
    case -2:
        x = 0;
    }
    return x;
}

static int falls(unsigned char x)
{
    int sum = 0;
    for (int i = 0; i < 3; i++) {
        switch (x + i) {
            int shared;
        case 1:
            shared = 4;
            sum += shared;
            __attribute__((fallthrough));
        default:
            shared = 2;
            sum = sum * 3 + shared;
        case 4:
            if (i)
                continue;
            sum++;
        case 256:
            switch (i)
            case 2:
                sum += 1000;
        }
        sum ^= 64;
    }
    return sum;
}

static int forward(int n)
{
    int sum = 0;
    for (int i = 0; i < 5; i++)
        for (int j = 0; j < 5; j++) {
            if (i * j == n)
                goto found;
            if (i + j == n + 3)
                goto failed;
            if (j > i)
                goto next;
            sum += j;
        next:;
        }
    int late = 1;
    sum += late;
found:
    late = 2;
    sum *= late;
failed:
    return sum;
}

static int backward(int n)
{
    int sum = 0;
again:
    for (int i = 0; i < n; i++)
        sum += i;
    if (n-- > 0)
        goto again;
    return sum;
}

static int duff(int n)
{
    int sum = 0, rounds = (n + 3) / 4;
    switch (n % 4) {
    case 0:
        do {
            sum += 1;
        case 3:
            sum += 2;
        case 2:
            for (int i = 0; i < n; i++)
                sum += i;
        case 1:
            sum += 8;
        } while (--rounds > 0);
    }
    return sum;
}

static int clauses(int n)
{
    int i = 0, sum = 0;
    for (;;)
        if (++i > n)
            break;
    for (i--;;)
        if (sum++ > i)
            break;
    for (; i < 9;)
        sum += i++;
    for (;; i--)
        if (i < n)
            break;
    for (int j = 0;; j++)
        if ((sum += j) > 70)
            break;
    do {
        if (n == 1)
            continue;
        if (n == 2)
            break;
        sum = -sum;
    } while (0);
#pragma clang loop unroll_count(2)
    for (int j = 0; j < n; j++)
        sum += ({ int t = j; if (t == 4) break; t * t; });
    if (n)
        for (; i > 0; i--)
            sum++;
    else
        sum--;
    return sum;
}

static int nested_in_else(int n)
{
    int at;
    if (n < 1) {
        at = 3;
    } else {
        at = n;
        if (n > 4)
            at = 2;
    }
    return "0123456789"[at];
}

int main(void)
{
    for (int n = -2; n < 8; n++)
        printf("%d %d %d %d %d %d %c\n", chain(n), falls(n), forward(n), backward(n), duff(n),
               clauses(n), nested_in_else(n));
}
