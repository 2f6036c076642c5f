//go:build !purego

#include "textflag.h"

#define FILL(value, x, y) MOVQ $value, AX; VMOVQ AX, x; VPBROADCASTD x, y

// SIFT takes the eight sets of four bytes at offset(SI). In each one's place in y, the top bits of
// the first two bytes tell whether a core may start there, and the other two bytes are zero.
#define SIFT(offset, y) \
	VMOVDQU    offset(SI), Y0; \
	VPSRLD     $8, Y0, Y1; \
	VPAND      Y10, Y1, Y1; \
	VPCMPEQD   Y2, Y2, Y2; \
	VPXOR      Y3, Y3, Y3; \
	VPGATHERDD Y2, (R8)(Y1*4), Y3; \
	VPAND      Y11, Y0, Y1; \
	VPSLLVD    Y1, Y3, Y1; \
	VPSRLD     $24, Y1, Y1; \
	VPSRLD     $24, Y0, Y0; \
	VPAND      Y11, Y0, Y0; \
	VPSLLVD    Y0, Y3, Y0; \
	VPAND      Y12, Y0, Y0; \
	VPOR       Y0, Y1, y

// func siftVectors(s *sieve, words *uint64, n int, text *byte)
TEXT ·siftVectors(SB), NOSPLIT, $0-32
	MOVQ s+0(FP), R8
	MOVQ words+8(FP), DI
	MOVQ n+16(FP), CX
	MOVQ text+24(FP), SI
	ADDQ CX, CX // each turn gives half a word
	FILL(0xffff, X10, Y10)
	FILL(0xf, X11, Y11)
	FILL(0x8000, X12, Y12)

next:
	SIFT(0, Y4)
	SIFT(2, Y5)
	VPSLLD    $16, Y5, Y5
	VPOR      Y4, Y5, Y4
	VPMOVMSKB Y4, AX
	MOVL      AX, (DI)
	ADDQ      $4, DI
	ADDQ      $32, SI
	DECQ      CX
	JNZ       next

	VZEROUPPER
	RET
