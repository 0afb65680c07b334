"""The default time slot, as in Contiki-NG, and the sizes of frames on air, as in TSCH-Sim."""

SLOT = 10e-3  # macTsTimeslotLength
TX_OFFSET = 2.12e-3  # macTsTxOffset: from the start of a slot to the frame
RX_WAIT = 2.2e-3  # macTsRxWait: how long a receiver listens in vain; on average half of it before a frame
ACK_WAIT = 0.4e-3  # macTsAckWait: the same for the acknowledgement
MAX_FRAME = 4.256e-3  # macTsMaxTx

OVERHEAD = 28
ACK = 25
BEACON = 43
