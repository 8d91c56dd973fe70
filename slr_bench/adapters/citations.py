"""BibTeX of the papers that introduced the datasets."""

ASL_CITIZEN = r"""@article{desai2023asl,
  title = {{ASL Citizen}: A Community-Sourced Dataset for Advancing Isolated Sign Language Recognition},
  author = {Desai, Aashaka and Berger, Lauren and Minakov, Fyodor O. and Milan, Vanessa and Singh, Chinmay
    and Pumphrey, Kriston and Ladner, Richard E. and Daum{\'e} III, Hal and Lu, Alex X. and Caselli, Naomi
    and Bragg, Danielle},
  journal = {arXiv preprint arXiv:2304.05934},
  year = {2023}
}"""
AUTSL = """@article{sincan2020autsl,
  title = {{AUTSL}: A Large Scale Multi-Modal {Turkish} Sign Language Dataset and Baseline Methods},
  author = {Sincan, Ozge Mercanoglu and Keles, Hacer Yalim},
  journal = {IEEE Access},
  volume = {8},
  pages = {181340--181355},
  year = {2020}
}"""
BUKVA = """@article{kvanchiani2024bukva,
  title = {Bukva: {Russian} Sign Language Alphabet},
  author = {Kvanchiani, Karina and Surovtsev, Petr and Nagaev, Alexander and Petrova, Elizaveta
    and Kapitanov, Alexander},
  journal = {arXiv preprint arXiv:2410.08675},
  year = {2024}
}"""
GOOGLE_ISLR = """@misc{chow2023islr,
  title = {Google - Isolated Sign Language Recognition},
  author = {Chow, Ashley and Cameron, Glenn and Sherwood, Mark and Culliton, Phil and Sepah, Sam
    and Dane, Sohier and Starner, Thad},
  howpublished = {Kaggle, https://kaggle.com/competitions/asl-signs},
  year = {2023}
}"""
HOW2SIGN = """@inproceedings{duarte2021how2sign,
  title = {{How2Sign}: A Large-scale Multimodal Dataset for Continuous {American Sign Language}},
  author = {Duarte, Amanda and Palaskar, Shruti and Ventura, Lucas and Ghadiyaram, Deepti and DeHaan, Kenneth
    and Metze, Florian and Torres, Jordi and Giro-i-Nieto, Xavier},
  booktitle = {Conference on Computer Vision and Pattern Recognition (CVPR)},
  year = {2021}
}"""
INCLUDE = """@inproceedings{sridhar2020include,
  title = {{INCLUDE}: A Large Scale Dataset for {Indian} Sign Language Recognition},
  author = {Sridhar, Advaith and Ganesan, Rohith Gandhi and Kumar, Pratyush and Khapra, Mitesh},
  booktitle = {ACM Multimedia},
  doi = {10.1145/3394171.3413528},
  year = {2020}
}"""
LSA64 = """@inproceedings{ronchetti2016lsa64,
  title = {{LSA64}: A Dataset of {Argentinian} Sign Language},
  author = {Ronchetti, Franco and Quiroga, Facundo and Estrebou, Cesar and Lanzarini, Laura
    and Rosete, Alejandro},
  booktitle = {XXII Congreso Argentino de Ciencias de la Computaci{\\'o}n (CACIC)},
  year = {2016}
}"""
MSASL = """@inproceedings{vaezijoze2019msasl,
  title = {{MS-ASL}: A Large-Scale Data Set and Benchmark for Understanding {American Sign Language}},
  author = {Vaezi Joze, Hamid Reza and Koller, Oscar},
  booktitle = {British Machine Vision Conference (BMVC)},
  year = {2019}
}"""
PHOENIX2014T = """@inproceedings{camgoz2018neural,
  title = {Neural Sign Language Translation},
  author = {Camgoz, Necati Cihan and Hadfield, Simon and Koller, Oscar and Ney, Hermann and Bowden, Richard},
  booktitle = {IEEE Conference on Computer Vision and Pattern Recognition (CVPR)},
  year = {2018}
}"""
SEMLEX = """@inproceedings{kezar2023semlex,
  title = {The {Sem-Lex} Benchmark: Modeling {ASL} Signs and their Phonemes},
  author = {Kezar, Lee and Thomason, Jesse and Caselli, Naomi and Sehyr, Zed and Pontecorvo, Elana},
  booktitle = {The 25th International ACM SIGACCESS Conference on Computers and Accessibility},
  doi = {10.1145/3597638.3608408},
  year = {2023}
}"""
SLOVO = """@inproceedings{kapitanov2023slovo,
  title = {Slovo: {Russian} Sign Language Dataset},
  author = {Kapitanov, Alexander and Kvanchiani, Karina and Nagaev, Alexander and Petrova, Elizaveta},
  booktitle = {International Conference on Computer Vision Systems},
  pages = {63--73},
  year = {2023}
}"""
WLASL = """@inproceedings{li2020word,
  title = {Word-level Deep Sign Language Recognition from Video: A New Large-scale Dataset and Methods
    Comparison},
  author = {Li, Dongxu and Rodriguez, Cristian and Yu, Xin and Li, Hongdong},
  booktitle = {The IEEE Winter Conference on Applications of Computer Vision},
  pages = {1459--1469},
  year = {2020}
}"""
