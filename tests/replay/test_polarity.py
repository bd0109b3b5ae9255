import pytest

from react_engine.replay.polarity import is_polarity_flipped

CONTRADICTIONS = [
    ("Yes, pets are welcome.", "No, sorry."),
    ("Yes, your card works abroad.", "Sorry, it cannot be used abroad."),
    ("No, that fare is fixed.", "You can change it."),
    ("You can renew the loan.", "You can't renew the loan."),
    ("Your parcel has shipped.", "Your parcel hasn't shipped yet."),
    ("The deposit will be refunded.", "The deposit won't be refunded."),
    ("The voucher is valid.", "The voucher has expired."),
    ("Your claim was approved.", "Your claim was rejected."),
    ("The blue one is in stock.", "The blue one is sold out."),
    ("There is a fee.", "There is no fee."),
    ("Sure, you may bring a guest.", "Guests are not allowed."),
    ("Late checkout is possible.", "Late checkout isn't possible."),
    ("Your payment went through.", "Your payment was declined."),
    ("Repairs are free.", "Repairs are chargeable."),
    ("您的申请已经通过。", "您的申请未通过。"),
    ("周末有号。", "周末没有号了。"),
    ("可以的，支持改签。", "不可以，特价票不支持改签。"),
    ("您的包裹已经发货。", "您的包裹还没有发货。"),
    ("这张票可以退款。", "抱歉，这张票无法退款。"),
    ("这张券仍然有效。", "这张券已过期。"),
]
REWORDINGS = [
    ("Yes, pets are welcome.", "Pets are welcome here."),
    ("Yes, it is free.", "There is no charge."),
    ("No problem, it is booked.", "Yes, it is booked."),
    ("I could not find that booking in your account.", "There is no such booking. Please check your account."),
    ("It has not shipped yet.", "It is still being packed, and will ship once it is ready."),
    ("The invoice is not paid yet.", "The invoice is unpaid."),
    ("The voucher has expired.", "The voucher is no longer valid."),
    ("You can't change this fare.", "Unfortunately it is not possible to change this fare."),
    ("No, it is still being packed.", "It is still being packed."),
    ("You can return it.", "You can return it if it is not damaged. Don't hesitate to ask."),
    ("The pool is open.", "The pool is open. Would you like to know when it is closed?"),
    ("No, we do not ship abroad.", "We only ship within the country."),
    ("这张票不能退款。", "不好意思，这张票无法退款。"),
    ("订单还没有发货。", "订单正在打包，付款后发货。"),
    ("这张券已过期。", "这张券已经失效了。"),
]


@pytest.mark.parametrize(("first", "second"), CONTRADICTIONS)
def test_contradiction_is_detected_in_both_directions(first, second):
    assert is_polarity_flipped(first, second)
    assert is_polarity_flipped(second, first)


@pytest.mark.parametrize(("first", "second"), REWORDINGS)
def test_rewording_is_not_a_contradiction(first, second):
    assert not is_polarity_flipped(first, second)
    assert not is_polarity_flipped(second, first)
