"""The Korean for what a student reads in feedback, apart from the checker's diagnoses."""


def translate(text: str, language: str) -> str:
    """A text that is not listed, such as the subject of a teacher's own test, stays as it is."""
    return KOREAN.get(text, text) if language == "ko" else text


KOREAN = {
    "This calls nextword's own {name}. Write it yourself, with NumPy.": (
        "nextword에 있는 구현({name})을 호출합니다. NumPy로 직접 작성하세요."
    ),
    "A hidden test failed. It is about {subject}.": (
        "비공개 테스트를 통과하지 못했습니다. 확인한 내용: {subject}."
    ),
    "This is not written yet.": "아직 작성하지 않았습니다.",
    "This was not run, because too many cells before it had to be stopped.": (
        "앞에서 중단된 셀이 너무 많아 실행하지 않았습니다."
    ),
    "This ran for over {timeout} seconds. Is there an infinite loop?": (
        "{timeout}초가 지나도 끝나지 않았습니다. 무한 루프가 있지 않나요?"
    ),
    "Python crashed or was ended here. Did it run out of memory?": (
        "여기서 Python이 종료되었습니다. 메모리가 부족하지 않았나요?"
    ),
    "Total": "총점",
    "{points:g} of {out_of:g}": "{out_of:g}점 중 {points:g}점",
    "These cells did not run to their end:": "다음 셀은 끝까지 실행되지 않았습니다:",
    "In {cell}: {error}": "{cell}에서: {error}",
    "a cell that you added": "직접 추가한 셀",
    "ids must be integers": "ID는 정수여야 합니다",
    # The subjects of the hidden tests. Assignment 1
    "the ends of sentences, and words that never occur": "문장의 경계와 한 번도 나오지 않는 단어",
    "a word that is repeated within a window": "윈도 안에서 반복되는 단어",
    "large counts": "큰 횟수",
    "a matrix that is not square and has a row of zeros": "정사각이 아니고 모두 0인 행이 있는 행렬",
    "leaving C unchanged": "C를 바꾸지 않는지",
    "another word with the same direction as the query": "query와 방향이 같은 다른 단어",
    "a row of zeros, and negative cosines": "모두 0인 행과 음수인 코사인 유사도",
    "leaving M unchanged": "M을 바꾸지 않는지",
    "orders other than 2, and contexts near the start of a sentence": (
        "2가 아닌 차수와 문장 첫머리의 맥락"
    ),
    "other orders and weights, and contexts that never occurred": (
        "다른 차수와 가중치, 한 번도 나오지 않은 맥락"
    ),
    "a long text": "긴 텍스트",
    "a probability of 0": "확률이 0인 경우",
    "the history that the model is given": "모델에 넘기는 history",
    "which part of the corpus is used for what": "말뭉치의 어느 부분을 어디에 쓰는지",
    # Assignment 2
    "a batch of several rows, and a W that is not square": "여러 행의 배치와 정사각이 아닌 W",
    "ids of shape (N, T), some of them repeated": "형상이 (N, T)이고 일부가 반복되는 ID",
    "negative and large inputs": "음수 입력과 큰 입력",
    "a batch of several rows": "여러 행의 배치",
    "very large scores, and very small probabilities": "아주 큰 점수와 아주 작은 확률",
    "settings other than the defaults, and the place of epsilon": (
        "기본값이 아닌 설정과 epsilon의 위치"
    ),
    "a last batch that is shorter": "크기가 더 작은 마지막 배치",
    "drawing a new order from rng, without changing x": "x를 바꾸지 않고 rng로 새 순서를 뽑는지",
    # Assignment 3
    "a wider window, repeated words, and several sentences": "넓은 윈도, 반복되는 단어, 여러 문장",
    "a text with no example": "예제가 하나도 없는 텍스트",
    "independent draws, and words with count 0": "독립적인 추출과 횟수가 0인 단어",
    "drawing from rng, and leaving counts unchanged": "rng로 뽑는지, counts를 바꾸지 않는지",
    "several longer contexts, with repeated words": "단어가 반복되는 더 긴 맥락 여러 개",
    "several examples, with repeated words": "단어가 반복되는 예제 여러 개",
    "several examples, with several negatives each": "네거티브 샘플이 여러 개씩인 예제 여러 개",
    "very large and very small scores": "아주 큰 점수와 아주 작은 점수",
    "negative cosines, and pairs that start at different words": (
        "음수인 코사인 유사도와 첫 단어가 서로 다른 쌍"
    ),
    "equal cosines": "코사인 유사도가 같은 경우",
    "leaving W unchanged": "W를 바꾸지 않는지",
    # Assignment 4
    "other values of T, and sentences that are longer or shorter than T": (
        "다른 T 값, T보다 길거나 짧은 문장"
    ),
    "several contexts, with word vectors of several numbers": "여러 맥락과 2차원 이상의 단어 벡터",
    "several contexts, with repeated words": "단어가 반복되는 맥락 여러 개",
    "more than one step": "두 스텝 이상",
    "probabilities that are tiny or 0": "아주 작거나 0인 확률",
    "whether the gain holds on the test text": "테스트 텍스트에서도 개선이 유지되는지",
}
