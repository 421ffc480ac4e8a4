/*
 * The SPU's double unit takes a denormal operand for zero, and sets a flag.
 *
 * SSE can do either, but not both. So an SPE runs with the denormal exception on, and the first
 * such operand switches that thread to "denormals are zero", which then stands for the flag.
 * Instrumented code looks for NaNs itself.
 */
#include "runtime/sim/cell/cell.h"

#include <signal.h>
#include <spu_channels.h>
#include <ucontext.h>

enum {
    SSE_DENORMAL_SEEN = 1 << 1,
    SSE_DENORMALS_ARE_ZERO = 1 << 6,
    SSE_DENORMAL_MASKED = 1 << 8,
    SPU_DENORMAL_OPERAND = 1 << 8,
    SPU_NAN_OPERAND = 1 << 9,
};

SIM_EXPORT uintptr_t weftsim_nan_flag;

static struct sigaction earlier;

static unsigned with_flag(unsigned mode, bool is_set)
{
    unsigned flag = SSE_DENORMALS_ARE_ZERO | SSE_DENORMAL_MASKED;
    return (mode & ~(flag | SSE_DENORMAL_SEEN)) | (is_set ? flag : 0);
}

static void note_denormal(int number, siginfo_t *info, void *context)
{
    struct _fpstate *state = (struct _fpstate *)((ucontext_t *)context)->uc_mcontext.fpregs;
    if (cell.running &&
        (state->mxcsr & (SSE_DENORMAL_SEEN | SSE_DENORMAL_MASKED)) == SSE_DENORMAL_SEEN) {
        state->mxcsr = with_flag(state->mxcsr, true);
        return;
    }
    /* A fault comes again by itself. */
    sigaction(number, &earlier, NULL);
    if (info->si_code <= 0)
        raise(number);
}

void doubles_start(void)
{
    struct sigaction ours = { .sa_sigaction = note_denormal, .sa_flags = SA_SIGINFO | SA_ONSTACK },
                     was;
    sigaction(SIGFPE, &ours, &was);
    if (was.sa_sigaction != note_denormal)
        earlier = was;
    sim_spu_set_float_status(0);
}

void doubles_enter(const struct spe_context *context)
{
    weftsim_nan_flag = context->nan_flag;
}

void doubles_leave(struct spe_context *context)
{
    context->nan_flag = weftsim_nan_flag;
}

SIM_EXPORT unsigned sim_spu_float_status(void)
{
    return (__builtin_ia32_stmxcsr() & SSE_DENORMALS_ARE_ZERO ? SPU_DENORMAL_OPERAND : 0) |
           (weftsim_nan_flag ? SPU_NAN_OPERAND : 0);
}

SIM_EXPORT void sim_spu_set_float_status(unsigned word)
{
    weftsim_nan_flag = word & SPU_NAN_OPERAND;
    __builtin_ia32_ldmxcsr(with_flag(__builtin_ia32_stmxcsr(), word & SPU_DENORMAL_OPERAND));
}
