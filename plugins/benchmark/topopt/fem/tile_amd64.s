#include "textflag.h"

// ADDROW adds row[k] times the pair in X4 to sums.
#define ADDROW(row, sums) \
	MOVSD    (row)(AX*8), X5 \
	UNPCKLPD X5, X5          \
	MULPD    X4, X5          \
	ADDPD    X5, sums

// func multiplyTile(t *tile, a, b, c, d, left, right []float64)
TEXT ·multiplyTile(SB), NOSPLIT, $0-152
	MOVQ  a_base+8(FP), R8
	MOVQ  b_base+32(FP), R9
	MOVQ  c_base+56(FP), R10
	MOVQ  d_base+80(FP), R11
	MOVQ  left_base+104(FP), SI
	MOVQ  left_len+112(FP), CX
	MOVQ  right_base+128(FP), DI
	XORPS X0, X0
	XORPS X1, X1
	XORPS X2, X2
	XORPS X3, X3
	XORQ  AX, AX
	JMP   test

next:
	MOVSD  (SI)(AX*8), X4
	MOVHPD (DI)(AX*8), X4
	ADDROW(R8, X0)
	ADDROW(R9, X1)
	ADDROW(R10, X2)
	ADDROW(R11, X3)
	INCQ   AX

test:
	CMPQ AX, CX
	JLT  next

	MOVQ   t+0(FP), AX
	MOVUPS X0, (AX)
	MOVUPS X1, 16(AX)
	MOVUPS X2, 32(AX)
	MOVUPS X3, 48(AX)
	RET
